// Whole recordings of code that is not a plain mapping of a whole ELF file, and of entry points that are no
// roots.
#include "tests/support/chains.h"
#include "tests/support/shell.h"

#define LOADER "$SOURCE/tests/fixtures/processes/loader.c"
#define TO_SPIN TO_MAIN "work;"

static void build_loader(void)
{
	require_perf_events();
	run_ok("gcc -O2 " LOADER " -ldl -o loader");
}

static void build_library(const char *name, const char *options)
{
	run_ok("gcc -O2 -DLIBRARY -fPIC -shared -nostdlib %s " LOADER " -o %s", options, name);
}

// Beyond expect_chain: it is not just a few samples that got their name.
static void expect_mostly(const char *folded, const char *leaf)
{
	expect_chain(folded, leaf, TO_SPIN);
	cr_expect_eq(folded_count(folded, "\\[jit\\]"), 0, "%s", folded);
}

Test(entry_points, that_of_a_library_is_no_root)
{
	build_loader();
	run_ok("echo 'const char path[] __attribute__((section(\".interp\"))) = \"/lib/ld.so\";' >interp.c");
	const char *options[] = { "", "interp.c", "-fno-asynchronous-unwind-tables" };
	for (size_t i = 0; i < sizeof(options) / sizeof(*options); i++) {
		build_library("spin.so", text_of("-Wl,-e,spin %s", options[i]));
		expect_chain(record_folded("./loader library ./spin.so"), "spin", TO_SPIN);
	}
}

#ifdef __x86_64__
Test(entry_points, the_function_behind_a_stripped_one_is_no_root)
{
	require_perf_events();
	run_ok("gcc -nostdlib -static -s -x assembler - -o bare <<'END'\n"
	       ".globl _start\n"
	       "_start: call spin; mov $60, %%eax; xor %%edi, %%edi; syscall; hlt\n"
	       "spin: mov $100000000, %%ecx; 1: dec %%ecx; jnz 1b; ret\n"
	       "END");
	const char *folded = record_folded("./bare");
	cr_expect_gt(folded_count(folded, "^bare;bare\\+0x[0-9a-f]+;bare\\+0x[0-9a-f]+$"),
		     0.9 * folded_count(folded, ""), "%s", folded);
}
#endif

Test(loaders, text_that_moves_to_other_memory_is_still_the_files)
{
	build_loader();
	expect_mostly(record_folded("./loader anonymous"), "spin");
	expect_mostly(record_folded("./loader memfd"), "spin");
}

Test(loaders, so_is_text_that_moved_before_the_recording)
{
	build_loader();
	expect_mostly(
		run_ok("./loader waiting & trap \"kill $!\" EXIT; until [ -e moved ]; do sleep 0.01; done;"
		       "until [ -s out ]; do unspool record -q -e cpu-clock:u -p $! --duration 200ms -f folded -o out || exit; done; cat out"),
		"spin");
}

Test(loaders, each_library_in_an_archive_has_its_own_frames_and_names)
{
	build_loader();
	build_library("one.so", "-Dspin=one");
	build_library("other.so", "-Dspin=other -O0");
	run_ok("echo PK >archive; truncate -s 64K archive; cat one.so >>archive; truncate -s 256K archive; cat other.so >>archive");
	const char *folded = record_folded(
		"sh -c \"./loader archive archive 0x40000 0x$(nm other.so | awk '/ other$/ { print $1 }');"
		"./loader archive archive 0x10000 0x$(nm one.so | awk '/ one$/ { print $1 }')\"");
	expect_mostly(folded, "one");
	expect_mostly(folded, "other");
}
