// Symbolizers that split a large module between them share one copy of its DWARF.
#include "tests/support/shell.h"

static void record_large_program(void)
{
	require_perf_events();
	run_ok("gcc -O1 -g -gz -fno-toplevel-reorder -DDWARF_BYTES=60000000 \"$SOURCE/tests/fixtures/large_dwarf.c\" -o large &&"
	       "unspool-capture -q -e page-faults:u -c 1 --call-graph dwarf,512 -o raw -- ./large");
}

// Returns the kilobytes that all symbolizers took, and leaves the stacks in N.folded.
static double convert(int symbolizers, const char *options)
{
	return run_number(
		"unspool convert -i raw --no-cache --symbolizers %d %s -o %d.folded --stats stats 2>log &&"
		"jq '[.processes[] | select(.role == \"symbolize-worker\").peak_private_kb] | add' stats",
		symbolizers, options, symbolizers);
}

Test(sharing, many_symbolizers_hold_one_copy_and_give_the_names_that_one_does, .init = record_large_program)
{
	double alone = convert(1, "");
	cr_expect_eq(run_number("grep -oE ';f[0-7]+;inlined' 1.folded | sort -u | wc -l"), 64);
	double together = convert(8, "");
	cr_expect_eq(run_number("jq '[.processes[] | select(.role == \"symbolize-worker\")] | length' stats"),
		     8);
	run_ok("cmp 1.folded 8.folded");
	cr_expect_geq(together, 60e6 / 1024, "shared memory must be counted");
	cr_expect_lt(together, alone + 60e6 / 1024);

	require_own_allocator();
	// Memory is polled, so some of the answers may still come in time, but the run must not end at the
	// cap.
	convert(8, "--max-memory 50M");
	cr_expect_eq(run_number("grep -oE ';f[0-7]+[; ]' 8.folded | tr -d '; ' | sort -u | wc -l"), 64);
}
