// Names and their problems reach the user through the whole pipeline.
#include "tests/support/shell.h"

#define KNOWN_STACK ";main;outer;middle;inner;spin$"

static struct outcome record_truth(const char *options)
{
	struct outcome outcome = run(
		"env -u DEBUGINFOD_URLS unspool record -e cpu-clock:u %s -o - -- ./truth chain 0.2", options);
	cr_assert_eq(outcome.status, 0, "%s", outcome.err);
	return outcome;
}

Test(recording, the_summary_names_the_missing_debug_file_and_debug_dir_supplies_it)
{
	require_perf_events();
	build_truth();
	run_ok("mkdir dir && objcopy --only-keep-debug --compress-debug-sections=zstd truth dir/truth.debug && "
	       "strip truth && objcopy --add-gnu-debuglink=dir/truth.debug truth");
	struct outcome without = record_truth("");
	cr_expect_gt(folded_count(without.out, "(;truth\\+0x[0-9a-f]+){4}$"), 0, "%s", without.out);
	expect_contains(without.err,
			"no debug file truth.debug: install it, or pass its folder with --debug-dir");

	struct outcome with = record_truth("--debug-dir dir");
	cr_expect_gt(folded_count(with.out, KNOWN_STACK), 0, "%s", with.out);
	expect_lacks(with.err, "truth.debug");
}

Test(recording, compressed_debug_info_gives_the_same_stacks)
{
	require_perf_events();
	build_truth();
	run_ok("objcopy --compress-debug-sections=zlib truth");
	cr_expect_gt(folded_count(record_truth("").out, KNOWN_STACK), 0);
}
