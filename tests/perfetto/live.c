// Configs through the whole of unspool record.
#include "tests/perfetto/decoded.h"

#define PERF_SOURCE(fields) \
	"data_sources { config { name: \"linux.perf\" perf_event_config { " fields " } } }\n"
// Without stack dumps, so that even an unprivileged user's small rings hold every sample.
#define FAULTS(scope)                                                                  \
	PERF_SOURCE("timebase { counter: SW_PAGE_FAULTS period: 1 name: \"faults\" } " \
		    "callstack_sampling { user_frames: UNWIND_SKIP scope { " scope " } }")

static struct outcome record(const char *config, const char *rest)
{
	scratch_write("c", config, strlen(config));
	return run("unspool record --config c -o t.pftrace %s", rest);
}

static struct decoded record_ok(const char *config, const char *rest)
{
	struct outcome outcome = record(config, rest);
	cr_assert_eq(outcome.status, 0, "%s", outcome.err);
	return decode_trace("t.pftrace");
}

static double count_matches(const char *lines, const char *pattern)
{
	scratch_write("lines", lines, strlen(lines));
	return run_number("grep -cE '%s' lines || true", pattern);
}

Test(live, a_bad_config_on_standard_input_ends_the_run_before_the_command_starts)
{
	struct outcome outcome = run(
		"echo '" PERF_SOURCE("timebse {}") "' | unspool record --config - -o t.pftrace -- touch ran");
	cr_expect_eq(outcome.status, 2);
	expect_text(
		outcome.err,
		"unspool: <stdin>:1:64: unknown field 'timebse' in perf_event_config; did you mean 'timebase'?\n");
	expect_text(run_ok("ls"), "");
}

Test(live, a_source_that_cannot_start_is_named_while_the_others_record)
{
	require_perf_events();
	build_truth();
	static const char absent[] =
		PERF_SOURCE("timebase { tracepoint { name: \"no/such\" } } callstack_sampling {}");
	struct outcome outcome =
		record(text_of("buffers {} %s" FAULTS(""), absent), "-- ./truth faults 1 100");
	cr_assert_eq(outcome.status, 0, "%s", outcome.err);
	cr_expect_eq(count_matches(outcome.err, "warning: .*no:such"), 1, "%s", outcome.err);
	expect_contains(outcome.err, "c: skipped what unspool does not use: buffers\n");
	cr_expect_eq(count_matches(decode_trace("t.pftrace").samples, "^faults=.* touch_pages$"), 100);

	outcome = record(absent, "-- touch ran");
	cr_expect_neq(outcome.status, 0); // 2, or 1 if this user may not read tracefs.
	expect_contains(outcome.err, "unspool: c:1: no:such cannot start: ");
	run_ok("[ ! -e ran ]");
}

Test(live, scope_is_judged_again_at_exec_and_holds_for_a_process_that_has_gone)
{
	require_perf_events();
	build_truth();
	struct decoded trace = record_ok(
		FAULTS("target_cmdline: \"tru?h\""),
		"-- sh -c 'cp truth other; ./other faults 0 7; ./truth faults 0 20; exec ./truth faults 0 300'");
	cr_expect_eq(count_matches(trace.samples, " touch_pages$"), 320);
	cr_expect_eq(count_matches(trace.tasks, "^thread.* (sh|cp|other)$"), 0);
}

Test(live, what_was_counted_out_of_scope_is_not_charged_to_the_next_sample)
{
	require_perf_events();
	build_truth();
	record_ok(
		PERF_SOURCE(
			"timebase { counter: SW_PAGE_FAULTS period: 1 name: \"faults\" } "
			"followers { counter: SW_PAGE_FAULTS name: \"again\" } "
			"callstack_sampling { user_frames: UNWIND_SKIP scope { target_cmdline: \"truth\" } }"),
		"-o p.txt -- sh -c 'exec ./truth faults 0 20'");
	expect_text(run_ok("awk '/ faults: / { print $5 }' p.txt | sort -u"), "1\n");
}

Test(live, the_three_counts_of_a_group_never_go_backwards_on_a_cpu)
{
	require_perf_events();
	build_truth();
	const char *samples = record_ok(run_ok("cat $SOURCE/examples/group.txtpb"),
					"-- sh -c './truth work 0.05 & ./truth faults 0; wait'")
				      .samples;
	cr_expect_gt(count_matches(samples, "^cpu=[0-9]+ faults=[0-9]+ migrations=[0-9]+ .*;spin$"), 0);
	cr_expect_gt(count_matches(samples, "^faults=[0-9]+ cpu=[0-9]+ migrations=[0-9]+ .*;touch_pages$"),
		     0);
	expect_text(run_ok("awk '{ for (i = 1; i <= 3; i++) { split($i, count, \"=\"); key = $4 count[1];"
			   " if (count[2] + 0 < last[key]) print; last[key] = count[2] + 0 } }' lines"),
		    "");
}

Test(live, polling_reads_the_group_without_stacks)
{
	require_perf_events();
	build_truth();
	const char *samples = record_ok(PERF_SOURCE("timebase { counter: SW_TASK_CLOCK poll_period_ms: 10 }"
						    " followers { counter: SW_PAGE_FAULTS }"),
					"-- ./truth faults 0")
				      .samples;
	cr_expect_eq(
		count_matches(samples,
			      "^task-clock[:u]*=[0-9]+ page-faults[:u]*=[0-9]+ cpu[0-9]+ 0/0 .no stack.$"),
		count_lines(samples));
	double faults = run_number("awk '{ split($2, count, \"=\"); last[$3] = count[2] }"
				   " END { for (cpu in last) sum += last[cpu]; print sum + 0 }' lines");
	cr_expect(faults >= 5000 && faults < 5500, "%.0f faults", faults);
}

Test(live, each_switch_on_a_cpu_starts_where_the_one_before_ended)
{
	require_root_profiling();
	build_truth();
	const char *switches =
		record_ok(run_ok("cat $SOURCE/examples/cpu-and-switches.txtpb"), "-- ./truth sleep 0.2")
			.switches;
	cr_expect_gt(count_matches(switches, " truth$"), 0);
	expect_text(
		run_ok("awk -F '[ >]' '$1 in running && running[$1] != $2 { print } { running[$1] = $3 }' lines"),
		"");
}
