// Warnings about the result travel with it, and all that --stats can say is documented.
#include "common/stream/warnings.h"
#include "common/model/frame.h"
#include "tests/pipeline/pipeline.h"

#define TOO_SMALL "--stack-copy dump -e cpu-clock:u -m 64K"

static const char *kinds_in_stats(void)
{
	return run_ok("jq -r '.warnings[].kind' stats");
}

Test(warnings, one_is_printed_once_despite_q_and_stays_with_every_saved_form)
{
	require_perf_events();
	build_truth();
	const char *said =
		run("unspool record -q " TOO_SMALL " -o p.unspool -o p.data --stats stats ./truth work 0.02")
			.err;
	cr_expect_eq(count_lines(said), 1, "%s", said);
	expect_contains(said, "warning: the stack dumps of cpu-clock:u are lowered to 8");
	expect_text(kinds_in_stats(), "dump_lowered\n");
	expect_text(run("unspool convert -q p.unspool -o p.folded --stats stats").err, said);
	expect_text(kinds_in_stats(), "dump_lowered\n");
	expect_text(run("unspool convert -q p.data -o p.folded").err, said);
	expect_text(run("unspool report -q -i p.unspool").err, said);
	expect_text(run("unspool convert -q p.unspool --rotate 5ms -o part.unspool 2>/dev/null; "
			"unspool report -q -i $(ls part_* | tail -n 1)")
			    .err,
		    said);
}

Test(warnings, a_frequent_event_tells_of_its_lowered_dumps_only_if_a_stack_fills_one)
{
	require_perf_events();
	run_ok("echo 'int main(void) { volatile char big[SIZE]; for (int i = SIZE; i--;) big[i] = 1; "
	       "*(char *)malloc(1 << 20) = 1; }' >deep.c; "
	       "gcc -include stdlib.h -DSIZE=8 deep.c -o shallow && gcc -include stdlib.h -DSIZE=40000 deep.c -o deep");
	const char *record =
		"env -i $(command -v unspool-capture) --stack-copy dump -e page-faults:u -c 1 -o raw";
	if (geteuid() == 0) // Other users may get small rings, which is told at once.
		expect_text(run("%s ./shallow", record).err, "");
	expect_contains(run("%s ./deep", record).err, "lowered to");
}

Test(warnings, an_empty_profile_comes_with_its_likely_cause)
{
	require_perf_events();
	static const char *const cases[][2] = {
		{ "-D 60000 true", "before the delay of -D" },
		{ "-D -1 true", "--control" },
		{ "-e emulation-faults:u true", "the event did not occur" },
		{ "-p $sleeper true", "--off-cpu shows where it waits" },
	};
	for (size_t i = 0; i < COUNT_OF(cases); i++) {
		const char *said =
			run(SCRIPT "sleep 60 & sleeper=$!; trap 'kill $sleeper' EXIT; "
				   "await grep -q '(sleep) S' /proc/$sleeper/stat; "
				   "unspool record -q --call-graph none -o p.folded --stats stats %s",
			    cases[i][0])
				.err;
		expect_contains(said, "warning: there are no samples: ");
		expect_contains(said, cases[i][1]);
		expect_text(kinds_in_stats(), "no_samples\n");
	}
}

// A key may follow a dot, as in `lost.ring`, and precede one, as in `events[].name`.
static void expect_documented(const char *page, const char *key)
{
	cr_expect_eq(run("grep -qE '^\\|.*[`.]%s([`.]|\\[])' $SOURCE/docs/%s", key, page).status, 0,
		     "docs/%s lacks %s", page, key);
}

Test(warnings, every_key_of_stats_and_every_kind_is_documented)
{
	make_raw_stream(5);
	// The source gives the keys that this run happens not to have.
	SCOPED_FREE char *keys = xstrdup(run_ok(
		"unspool convert -q raw -o p.folded --stats stats && { jq -r 'paths | .[] | strings' stats; "
		"grep -oP '\\\\\"\\K\\w+(?=\\\\\":)' $SOURCE/mux/stats.c; } | sort -u"));
	expect_contains(keys, "\nenabled_ns\n");
	expect_contains(keys, "\nthrottles\n");
	for (char *rest = keys, *key; (key = strsep(&rest, "\n")) && *key;)
		expect_documented("formats.md", key);
	for (enum stack_end end = 0; end < STACK_END_COUNT; end++)
		expect_documented("formats.md", stack_end_name(end));
	for (enum warning_kind kind = 0; kind < WARNING_KIND_COUNT; kind++)
		expect_documented("warnings.md", warning_kind_name(kind));
}
