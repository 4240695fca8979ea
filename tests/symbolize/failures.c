// A module that kills workers costs its own names and no more.
#include <inttypes.h>

#include "tests/symbolize/rig.h"

#define BASE UINT64_C(0x7f0000000000)

// Symbolizes a caller in fine.so and a leaf in poison.so, while a libelf or libdw function does
// `misdeed` whenever it is given the latter, which it knows by its size.
static struct symbolized symbolize_poisoned(const char *function, const char *misdeed, const char *options)
{
	uint64_t first = BASE + build_library("fine");
	build_library("poison");
	run_ok("truncate -s 1M poison.so; gcc -shared -fPIC -DFUNCTION=%s '-DMISDEED=%s'"
	       "  $SOURCE/tests/fixtures/poison.c -o preload.so -ldl",
	       function, misdeed);
	SCOPED_SYNTH struct synth s = unwound_stream();
	synth_mmap(&s, 10, scratch_path("fine.so"), BASE);
	synth_mmap(&s, 10, scratch_path("poison.so"), BASE + 0x1000000);
	synth_sample(&s, .pid = 10, .chain = CHAIN(USER, first + 0x1000000, first + 1));
	synth_save_pipe(&s, "in");
	run_ok("ulimit -c 0; ASAN_OPTIONS=verify_asan_link_order=0 LD_PRELOAD=$PWD/preload.so"
	       "  unspool-symbolize -i in -o out --symbolizers 1 %s",
	       options);
	return read_symbolized("out");
}

Test(failures, debug_info_that_kills_workers_leaves_the_symbols)
{
	struct symbolized out = symbolize_poisoned("dwarf_begin_elf", "raise(SIGKILL)", "");
	expect_text(out.stacks, "fine_first;poison_first\n");
	expect_contains(out.problems,
			"poison.so: only its symbol table is used, since reading its debug info kills");
}

Test(failures, debug_info_that_exceeds_the_memory_cap_leaves_the_symbols)
{
	struct symbolized out = symbolize_poisoned("dwarf_begin_elf", "hoard()", "--max-memory 200M");
	expect_text(out.stacks, "fine_first;poison_first\n");
	expect_contains(out.problems, "does not fit under the memory cap");
}

Test(failures, a_file_that_kills_workers_is_marked_and_named_by_offset)
{
	struct symbolized out = symbolize_poisoned("gelf_getehdr", "raise(SIGKILL)", "");
	expect_text(out.stacks, text_of("fine_first;poison.so+0x%" PRIx64 "\n", build_library("fine")));
	expect_contains(out.problems, "poison.so: worker_failed");
}
