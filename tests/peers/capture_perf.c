// perf reads capture's raw stream, and capture records a 32-bit task.
#include "tests/support/shell.h"

static void set_up(void)
{
	require_command("perf");
	require_root_profiling();
	build_truth();
}

TestSuite(capture_perf, .init = set_up);

// One line for each sample: its functions, innermost first, each followed by a space.
#define ONE_LINE_EACH " | awk '/^\\t/ { printf \"%%s \", $2 } /^$/ { print }'"

Test(capture_perf, perf_script_unwinds_and_names_every_sample)
{
	const char *stacks = run_ok("unspool-capture -e page-faults -c 1 -- ./truth faults 1 200 | "
				    "perf script -i - --no-inline" ONE_LINE_EACH
				    " | grep -c '^touch_pages[^ ]* main[^ ]* .* _start[^ ]* $'");
	cr_expect_str_eq(stacks, "200\n");
}

Test(capture_perf, perf_script_prints_tracepoint_fields_and_kernel_frames)
{
	const char *text =
		run_ok("unspool-capture -e sched:sched_switch -- ./truth sleep 0.02 | perf script -i -");
	expect_contains(text, "prev_comm=truth");
	expect_contains(text, "do_nanosleep");
	expect_contains(text, " nap");
}

Test(capture_perf, perf_accepts_groups_off_cpu_events_and_undeferred_chains)
{
	static const char *const options[] = {
		"-e '{sched:sched_switch,cpu-clock/period=1000000/,page-faults}'",
		"--off-cpu",
		"--call-graph fp --no-defer",
	};
	for (size_t i = 0; i < sizeof(options) / sizeof(*options); i++) {
		run_ok("unspool-capture -o raw %s -- ./truth sleep 0.1", options[i]);
		expect_contains(run_ok("perf script -i - <raw"), "spin");
		expect_contains(run_ok("perf report --stdio -i - <raw"), "spin");
	}
}

Test(capture_perf, a_32_bit_task_brings_its_vdso_along)
{
	if (run("gcc -m32 -O2 -pthread $SOURCE/tests/fixtures/truth.c -o truth32 && ./truth32 clock 0")
		    .status)
		skip_test("32-bit programs cannot be built or run here");
	const char *folded = run_ok(
		"unspool-capture -o raw -- ./truth32 clock 0.3 && unspool convert -q -i raw -o - -f folded");
	cr_expect_gt(folded_count(folded, ";main;ask_time;.*vdso"), 0, "%s", folded);
	expect_lacks(folded, "[incomplete:no_module]");
}
