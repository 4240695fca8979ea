// The unwinder on the output of other linkers, C libraries, languages and architectures.
#include <fcntl.h>
#include <gelf.h>

#include "tests/support/chains.h"
#include "tests/support/shell.h"
#include "tests/support/stepper.h"
#include "unwind/worker/code.h"

#define ARM64_GCC "aarch64-linux-gnu-gcc"
#define QEMU "qemu-aarch64 -L /usr/aarch64-linux-gnu"
#define START "_start;[^;]+;[^;]+;"

static void expect_exact_by(const char *command)
{
	build_steps(command);
	expect_exact_steps((struct stepping){ "steps", .may_guess = true });
}

// lld and mold give their PLTs no CFI.
static void expect_exact_with_linker(const char *linker)
{
	require_command(text_of("ld.%s", linker));
	expect_exact_by(text_of("gcc -O2 -fuse-ld=%s", linker));
	expect_exact_by(text_of("gcc -O2 -fuse-ld=%s -no-pie -fno-pie -Wl,-z,now", linker));
	build_steps(text_of("gcc -O2 -fuse-ld=%s -shared -fPIC -Wl,-z,now", linker));
	run_ok("mv steps libsteps.so && gcc $PWD/libsteps.so -o steps");
	expect_exact_steps((struct stepping){ "steps", .may_guess = true });
}

Test(walk_linkers, gold)
{
	expect_exact_with_linker("gold");
}

Test(walk_linkers, lld)
{
	expect_exact_with_linker("lld");
}

Test(walk_linkers, mold)
{
	expect_exact_with_linker("mold");
}

Test(walk_linkers, the_dynamic_linker_is_exact_from_its_first_instruction)
{
	build_steps("gcc -O2");
	expect_exact_steps((struct stepping){ "steps", .starts_at_exec = true, .may_guess = true });
}

Test(walk_guesses, fewer_than_one_in_a_thousand_is_wrong_in_a_long_run)
{
	expect_few_wrong_guesses(2000);
}

// glibc's string functions have wrong CFI there, and gcc's PIC thunks have none.
Test(walk_i386, exact_at_every_instruction)
{
	expect_exact_by("gcc -m32 -O2");
	expect_exact_by("clang -m32 -O2");
}

Test(walk_i386, a_task_that_a_64_bit_process_execs)
{
	require_perf_events();
	run_ok("gcc -m32 -O2 $SOURCE/tests/fixtures/walk/odd_stacks.c -o odd_stacks");
	expect_chain(record_folded("sh -c 'exec ./odd_stacks signal_here'"), "spin",
		     TO_MAIN "signal_here;kill;__kernel_vsyscall;__kernel_sigreturn;handler;");
	expect_chain(record_folded("./odd_stacks thread"), "spin", TO_THREAD "thread_main;");
	expect_chain(record_folded("./odd_stacks fiber"), "spin", "makecontext;plain;");
}

Test(walk_i386, a_recording_of_a_32_bit_machine)
{
	sample_self("gcc -m32", "");
	expect_true_stacks("", START);
}

Test(walk_musl, no_instruction_gets_a_wrong_caller)
{
	require_command("musl-gcc");
	for (int is_static = 0; is_static <= 1; is_static++) {
		build_steps(is_static ? "musl-gcc -O2 -static" : "musl-gcc -O2");
		struct step_counts counts =
			step_through((struct stepping){ "steps", .has_bare_trampoline = true });
		cr_expect_eq(counts.wrong, 0, "%s", counts.report);
		// Its vfork has no CFI, and the return address in a register for three instructions.
		cr_expect_eq(counts.exact + 3, counts.steps, "%s", counts.report);
	}
}

Test(walk_musl, threads_and_signal_handlers_reach_their_roots)
{
	require_command("musl-gcc");
	expect_chain(record_odd_stacks("musl-gcc -static", "thread"), "spin", "__clone;start;thread_main;");
	expect_chain(record_folded("./odd_stacks signal_here"), "spin",
		     "_start;libc_start_main_stage2;main;signal_here;kill;__restore_rt;handler;");
}

static void expect_true_arm64_stacks(const char *options, double guessed)
{
	require_command("qemu-aarch64");
	sample_self(text_of(ARM64_GCC " %s", options), QEMU);
	// As on another machine: the program is no longer at its path.
	run_ok("mkdir -p root$PWD root/usr && mv self_sample root$PWD && ln -s /usr/aarch64-linux-gnu root/usr");
	expect_true_stacks("--symfs root", START);
	cr_expect_eq(run_number("jq .guessed_stacks stats"), guessed);
}

Test(walk_arm64, a_leaf_has_its_return_address_in_the_link_register)
{
	expect_true_arm64_stacks("-fomit-frame-pointer", 0);
	struct outcome refused =
		run("unspool convert -i raw --symfs root --unwinder libunwind -o out.folded");
	cr_expect_eq(refused.status, 1);
	expect_contains(refused.err, "cannot unwind arm64 stacks");
}

Test(walk_arm64, signed_return_addresses)
{
	expect_true_arm64_stacks("-mbranch-protection=standard", 0);
}

Test(walk_arm64, signed_return_addresses_in_debug_frame)
{
	expect_true_arm64_stacks(
		"-mbranch-protection=pac-ret+leaf -g -fno-asynchronous-unwind-tables -fno-unwind-tables", 0);
}

Test(walk_arm64, code_without_cfi)
{
	expect_true_arm64_stacks(
		"-mbranch-protection=standard -fno-asynchronous-unwind-tables -fno-unwind-tables", 100);
}

// It has no CFI. Its first instruction pushes two words, and the fifth jumps to the dynamic linker.
Test(walk_arm64, the_head_of_a_plt_leads_to_the_caller_at_every_instruction)
{
	run_ok(ARM64_GCC " -O2 -pthread $SOURCE/tests/fixtures/truth.c -o truth");
	SCOPED_FD int fd = open(scratch_path("truth"), O_RDONLY);
	struct unwind_module *image = image_create(&(struct module){ 0 }, fd);
	image_load(image);
	GElf_Shdr plt;
	cr_assert(gelf_getshdr(elf_file_section(&image->file, ".plt"), &plt));
	// The four after the padding are the first stub.
	static const int frame_sizes[] = { 0, 16, 16, 16, 16, -1, -1, -1, 0, 0, 0, 0 };
	for (size_t i = 0; i < COUNT_OF(frame_sizes); i++) {
		struct rule rule = code_find_way_out(image, plt.sh_addr + 4 * i, false, JUMP_LEAVES);
		cr_expect(frame_sizes[i] < 0 || (rule.kind == RULE_FROM_SP &&
						 rule.cfa_offset == frame_sizes[i] && !rule.return_offset),
			  "instruction %zu: kind %d, %d bytes", i, rule.kind, rule.cfa_offset);
	}
	image_destroy(image);
}

Test(walk_arm64, a_signal_frame)
{
	require_command("qemu-aarch64");
	run_ok(ARM64_GCC " -O2 -fno-inline $SOURCE/tests/fixtures/walk/in_handler.c -o self_sample && " QEMU
			 " ./self_sample raw truth 100");
	expect_true_stacks("", TO_MAIN "interrupted;kill;trampoline;handler;");
}

Test(walk_programs, a_goroutine_ends_at_its_entry)
{
	require_command("go");
	run_ok("GOCACHE=$PWD/cache GOFLAGS= go build -o goroutine $SOURCE/tests/fixtures/walk/goroutine.go");
	expect_chain(record_folded("./goroutine"), "main.spin",
		     "runtime.goexit[^;]*;main.main.func1;main.work;");
}

Test(walk_programs, assembly_of_gmp_leads_back_to_its_caller)
{
	run_ok("gcc -O2 $SOURCE/tests/fixtures/walk/multiply.c -lgmp -o multiply");
	struct step_counts counts = step_through((struct stepping){ "multiply" });
	cr_expect_gt(counts.guessed, 1000);
	cr_expect_eq(counts.exact, counts.steps, "%zu of %zu exact%s", counts.exact, counts.steps,
		     counts.report);
}

// RSA's CFI dereferences the stack. With AVX2, SHA-512's reads below the stack pointer, where no dump
// reaches.
Test(walk_programs, assembly_of_openssl_reaches_the_root)
{
	require_command("openssl");
	const char *folded = record_folded("openssl speed -seconds 1 -bytes 16384 sha512 rsa2048");
	cr_expect_geq(run_number("jq '.stack_ends.root / .samples' stats"), 0.995, "%.3000s", folded);
	double hashing = folded_count(folded, ";SHA512_(Update|Final);");
	cr_expect_gt(hashing, 0);
	cr_expect_eq(folded_count(folded, ";SHA512_(Update|Final);.*SHA512_"), 0, "a stale caller");
}

Test(walk_programs, sha256_with_avx2_reaches_the_root_by_guesses_that_are_counted)
{
	require_command("openssl");
	if (run("grep -qw avx2 /proc/cpuinfo").status)
		skip_test("this processor has no AVX2");
	// The mask hides the SHA extensions, which OpenSSL would prefer.
	record_folded("env OPENSSL_ia32cap=:~0x20000000 openssl speed -seconds 1 -bytes 16384 sha256");
	cr_expect_geq(run_number("jq '.stack_ends.root / .samples' stats"), 0.995);
	cr_expect_geq(run_number("jq '.guessed_stacks / .samples' stats"), 0.5);
}

Test(walk_programs, a_resolver_that_runs_at_every_call_leads_back_to_the_caller)
{
	run_ok("echo 'int main(void) { while (clock() < 200000) for (int i = 0; i < 999; i++) rand(); }' | "
	       "gcc -w -O2 -Wl,-z,lazy -xc - -o lazy");
	const char *folded = record_folded("env LD_BIND_NOT=1 ./lazy");
	double resolving = folded_count(folded, "^lazy;_start;.*;main;.*_dl_runtime_resolve");
	cr_expect_gt(resolving, 0, "%.3000s", folded);
	cr_expect_eq(folded_count(folded, "incomplete.*_dl_"), 0, "%.3000s", folded);
}
