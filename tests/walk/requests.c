// Made-up requests: what a walk does with missing parts, and with registers that differ from the sample's IP.
#include "common/base/error.h"
#include "common/base/files.h"
#include "tests/support/shell.h"
#include "tests/support/synth.h"
#include "unwind/worker/unwinder.h"

enum { CODE = 0x400000, STACK = 0x7000, FP_SP_AND_IP = 0x1c0 };

struct walked {
	struct unwind_result result;
	uint64_t addresses[8];
};

// Starts in a module without a file, with the frame pointer at the top of the stack.
static struct walked walk_ranges(enum module_kind kind, bool kills_workers, uint64_t pc,
				 const struct stack_range *ranges, size_t range_count)
{
	const struct pool_options options = { 0 };
	struct unwinder *unwinder = unwinder_create(&options);
	unwinder_add_module(unwinder, &(struct module){ .number = 1, .kind = kind }, -1, kills_workers);
	const uint64_t registers[] = { STACK, STACK, pc };
	const struct mapping mapping = { CODE, CODE + 0x1000, .module = 1 };
	const struct unwind_request request = {
		ARCH_X86_64, FP_SP_AND_IP, (const uint8_t *)registers,
		ranges,      range_count,  { &(struct mapping_node){ mapping }, 1 }
	};
	struct walked walked;
	walked.result = unwinder_walk(unwinder, &request, walked.addresses, COUNT_OF(walked.addresses));
	unwinder_destroy(unwinder);
	return walked;
}

static struct walked walk_in(enum module_kind kind, bool kills_workers, uint64_t pc, const uint64_t *stack,
			     size_t words)
{
	return walk_ranges(kind, kills_workers, pc,
			   &(struct stack_range){ 0, (const uint8_t *)stack, words * sizeof(*stack) }, 1);
}

static void expect_end(struct walked walked, size_t depth, enum stack_end end)
{
	cr_expect_eq(walked.result.depth, depth);
	expect_text(stack_end_name(walked.result.end), stack_end_name(end));
}

Test(requests, code_that_cannot_be_read_keeps_its_frame_and_says_why)
{
	expect_end(walk_in(MODULE_FILE, false, 0x1234, NULL, 0), 1, END_NO_MODULE);
	expect_end(walk_in(MODULE_FILE, false, CODE, NULL, 0), 1, END_NO_MODULE);
	expect_end(walk_in(MODULE_FILE, true, CODE, NULL, 0), 1, END_WORKER_FAILED);
}

Test(requests, a_chain_of_frame_pointers_must_rise_and_return_into_code)
{
	const uint64_t rising[] = { STACK + 16, CODE + 0x11, STACK + 32, CODE + 0x21 };
	struct walked walked = walk_in(MODULE_JIT, false, CODE, rising, 4);
	expect_end(walked, 3, END_DUMP_EXHAUSTED);
	cr_expect_arr_eq(walked.addresses, ((uint64_t[]){ CODE, CODE + 0x10, CODE + 0x20 }),
			 3 * sizeof(uint64_t));
	cr_expect(walked.result.is_guessed);
	expect_end(walk_in(MODULE_JIT, false, CODE, (uint64_t[]){ STACK, CODE + 0x11 }, 2), 2,
		   END_NO_UNWIND_INFO);
	expect_end(walk_in(MODULE_JIT, false, CODE, (uint64_t[]){ STACK + 16, 0x1234 }, 2), 1,
		   END_NO_UNWIND_INFO);
}

Test(requests, a_stack_in_several_ranges_is_walked_across_their_seams_and_up_to_a_hole)
{
	enum { FAR = STACK + 0x100000 };
	const uint64_t near[] = { STACK + 16, CODE + 0x11, FAR, CODE + 0x21 },
		       far[] = { FAR + 64, CODE + 0x31 };
	const uint8_t *bytes = (const uint8_t *)near;
	const struct stack_range ranges[] = { { 0, bytes, 11 },
					      { STACK + 11, bytes + 11, 21 },
					      { FAR, (const uint8_t *)far, 16 },
					      { FAR + 128, (const uint8_t *)far, 16 } };
	struct walked walked = walk_ranges(MODULE_JIT, false, CODE, ranges, COUNT_OF(ranges));
	expect_end(walked, 4, END_DUMP_EXHAUSTED);
	cr_expect_arr_eq(walked.addresses, ((uint64_t[]){ CODE, CODE + 0x10, CODE + 0x20, CODE + 0x30 }),
			 4 * sizeof(uint64_t));
}

#ifdef __x86_64__
Test(requests, libunwind_refuses_a_foreign_architecture_by_name)
{
	struct error err;
	cr_expect(unwinder_supports(UNWINDER_FAST, ARCH_ARM64, &err));
	cr_expect(unwinder_supports(UNWINDER_LIBUNWIND, ARCH_X86_64, &err));
	cr_assert_not(unwinder_supports(UNWINDER_LIBUNWIND, ARCH_ARM64, &err));
	expect_text(err.message,
		    "--unwinder libunwind cannot unwind arm64 stacks on this machine; --unwinder fast can");
}

static uint64_t plausible_word(uint64_t *seed, uint64_t code_size)
{
	uint64_t random = *seed = hash_u64(*seed + 1);
	switch (random % 4) {
	case 0:
		return random;
	case 1:
		return STACK + random / 4 % 64 * 8;
	default:
		return CODE + random / 4 % code_size;
	}
}

Test(requests, garbage_ends_with_a_reason_and_the_same_one_each_time)
{
	const char *libc = run_ok("printf %%s $(gcc -print-file-name=libc.so.6)");
	const struct mapping mapping = { CODE, CODE + (uint64_t)run_number("stat -Lc %%s %s", libc),
					 .module = 1 };
	for (struct pool_options options = { 0 }; options.unwinder <= UNWINDER_LIBUNWIND;
	     options.unwinder++) {
		struct unwinder *unwinder = unwinder_create(&options);
		unwinder_add_module(unwinder, &(struct module){ .number = 1, .kind = MODULE_FILE },
				    open_regular(libc), false);
		size_t deeper_than_leaf = 0, unsteady = 0;
		for (uint64_t round = 0, seed = 0; round < 1000; round++) {
			uint64_t stack[64], first[16], second[16];
			for (size_t i = 0; i < COUNT_OF(stack); i++)
				stack[i] = plausible_word(&seed, mapping.end - CODE);
			const uint64_t registers[] = { stack[63], STACK, CODE + seed % (mapping.end - CODE) };
			const struct unwind_request request = {
				ARCH_X86_64,
				FP_SP_AND_IP,
				(const uint8_t *)registers,
				&(struct stack_range){ 0, (const uint8_t *)stack, sizeof(stack) },
				1,
				{ &(struct mapping_node){ mapping }, 1 }
			};
			struct unwind_result one = unwinder_walk(unwinder, &request, first, COUNT_OF(first));
			struct unwind_result two =
				unwinder_walk(unwinder, &request, second, COUNT_OF(second));
			deeper_than_leaf += one.depth > 1;
			unsteady += one.end != two.end || one.depth != two.depth ||
				    memcmp(first, second, one.depth * sizeof(*first)) != 0;
		}
		cr_expect_gt(deeper_than_leaf, 100);
		cr_expect_eq(unsteady, 0);
		unwinder_destroy(unwinder);
	}
}

static enum stack_end end_after_clone(uint64_t result)
{
	run_ok("gcc -O2 -static -pthread -Wl,-Ttext-segment=%#x $SOURCE/tests/fixtures/walk/odd_stacks.c -o threads",
	       CODE);
	uint64_t pc = (uint64_t)run_number(
		"objdump -d --disassemble=__clone3 threads | "
		"awk 'seen == 1 { print \"0x\" $1 } seen || /syscall/ { seen++ }' | tr -d :");
	const struct pool_options options = { 0 };
	struct unwinder *unwinder = unwinder_create(&options);
	unwinder_add_module(unwinder, &(struct module){ .number = 1, .kind = MODULE_FILE },
			    open_regular(scratch_path("threads")), false);
	const struct mapping mapping = { CODE, 2 * CODE, .module = 1 };
	const uint64_t registers[] = { result, 0, STACK, pc };
	const struct unwind_request request = { ARCH_X86_64,
						FP_SP_AND_IP | 1,
						(const uint8_t *)registers,
						&(struct stack_range){ 0 },
						1,
						.space = { &(struct mapping_node){ mapping }, 1 } };
	enum stack_end end = unwinder_walk(unwinder, &request, &pc, 1).end;
	unwinder_destroy(unwinder);
	return end;
}

Test(requests, a_thread_that_has_yet_to_leave_clone_is_at_its_root_and_its_parent_is_not)
{
	cr_expect_eq(end_after_clone(0), END_ROOT);
	cr_expect_eq(end_after_clone(1234), END_DUMP_EXHAUSTED);
}

// A precise event reports the instruction that caused it, while the registers have moved on.
Test(requests, a_precise_sample_is_unwound_from_its_registers)
{
	run_ok("gcc -nostdlib -static -Wl,-Ttext-segment=%#x $SOURCE/tests/fixtures/walk/skid.s -o skid",
	       CODE);
	uint64_t leaf = (uint64_t)run_number("echo 0x$(nm skid | awk '/ leaf$/ { print $1 }')");
	SCOPED_SYNTH struct synth synth = synth_start(STREAM_FOREIGN);
	synth_event(&synth, "cycles:pp",
		    PERF_SAMPLE_CALLCHAIN | PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER)
		->attr.sample_regs_user = FP_SP_AND_IP;
	synth_exec(&synth, 10, "skid");
	synth_mmap(&synth, 10, scratch_path("skid"), CODE);
	const uint64_t registers[] = { 0, STACK, leaf + 1 }, stack[] = { 0, leaf };
	synth_sample(&synth, .pid = 10, .ip = leaf, .registers = registers, .dump = stack,
		     .dump_size = sizeof(stack));
	synth_save_pipe(&synth, "raw");
	expect_text(run_ok("unspool convert -q -i raw -o -"), "skid;_start;leaf 1\n");
}
#endif
