// The output options in a live recording.
#include "common/base/memory.h"
#include "tests/support/shell.h"

Test(mux_record, event_selects_among_the_sampled_events_or_else_is_sampled_itself)
{
	require_perf_events();
	build_truth();
	const char *samplings[] = { "-e cpu-clock -e page-faults/period=1/", "-c 1" };
	for (size_t i = 0; i < COUNT_OF(samplings); i++) {
		const char *folded = run_ok(
			"unspool record %s --event page-faults -o - -- ./truth faults 1 50", samplings[i]);
		cr_expect_eq(folded_count(folded, "^truth;.*;main;touch_pages$"), 50, "%s", folded);
	}
}

Test(mux_record, rotated_files_hold_every_sample_once_and_each_converts_alone)
{
	require_perf_events();
	build_truth();
	run_ok("unspool record -e cpu-clock --rotate 100ms -o p.unspool --stats s.json -- ./truth chain 0.35");
	const char *folded = run_ok("for f in *.unspool; do unspool-mux -i $f || exit; done");
	cr_expect_geq(run_number("ls *.unspool | wc -l"), 2, "only periods without records get no file");
	cr_expect_eq(folded_count(folded, ""), run_number("jq .samples s.json"));
	cr_expect_eq(folded_count(folded, "^truth;.*;main;outer;middle;inner;spin$"),
		     folded_count(folded, ";spin$"));
}
