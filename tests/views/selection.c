#include "common/base/units.h"
#include "tests/support/shop.h"
#include "tests/support/stacks.h"
#include "tests/views/squeezed.h"

static const char *folded(const char *options)
{
	return run_ok("unspool convert -q in %s", options);
}

Test(selection, focus_and_ignore_match_functions_files_and_modules)
{
	static const struct {
		const char *options;
		int samples;
	} cases[] = {
		{ "--focus parse", 40 },
		{ "--focus '(?i)^PA(RSE|CK)$'", 65 },
		{ "--focus parse --focus hot", 50 },
		{ "--focus 'app\\.h'", 40 },
		{ "--focus libdemo", 50 },
		{ "--focus serve --ignore sys_", 40 },
		{ "--ignore incomplete", 95 },
		{ "--focus copy --hide copy", 30 },
		{ "--hide 'run|hot'", 90 },
		{ "--focus pack -t 10", 0 },
		{ "-p \"$(printf '10\\n20')\" --time 30ms,50ms", 20 },
		{ "--comm packer", 30 },
	};
	save_shop_profile("in");
	for (size_t i = 0; i < COUNT_OF(cases); i++) {
		const char *options = text_of("--event cpu-clock %s", cases[i].options);
		const char *report = report_tables(text_of("in %s", options));
		expect_contains(report, text_of("cpu-clock: %d samples", cases[i].samples));
		expect_contains(report, text_of("\nselected: %d.0%% of 100 samples\n", cases[i].samples));
		cr_expect_eq(folded_count(folded(options), ""), cases[i].samples, "%s", options);
	}
}

Test(selection, hidden_frames_leave_their_weight_to_their_callers_in_every_format)
{
	save_shop_profile("in");
	const char *hidden = folded("--hide 'serve|libdemo'");
	expect_contains(hidden, "cpu-clock;shop;main;parse 40\ncpu-clock;shop;main;sys_read 20\n");
	expect_contains(
		hidden,
		"cpu-clock;packer;[incomplete:dump_exhausted] 5\ncpu-clock;packer;work;pack;pack 25\n");
	expect_contains(hidden, "page-faults;shop;main;parse 1\n"); // From after the tables restart.
	folded("--hide 'serve|libdemo' -o a.unspool -o a.txt -o a.html -o a.pftrace -o a.pb.gz -o a.data");
	expect_text(run_ok("unspool convert -q a.unspool"), hidden);
	expect_lacks(scratch_read("a.txt", NULL), "serve");
	expect_contains(report_tables("in --hide parse"), "Function\n40.0% 40 60.0% 60 app serve\n");
	expect_contains(run("unspool report in --hide parse").err, "5 stacks ended early in /lib/libdemo.so");
}

Test(selection, what_is_left_out_is_counted_as_filtered)
{
	save_shop_profile("in");
	expect_text(
		run_ok("unspool convert -q in --focus hot -o a.unspool --stats - | jq -c '[.samples, .filtered]'"),
		"[10,95]\n");
	expect_contains(run_ok("unspool report a.unspool"), "10 samples, none lost, 95 filtered");
	expect_contains(run("unspool convert in --focus absent").err, "no sample passes the filters");
}

Test(selection, frames_can_be_native_or_python)
{
	struct stacks *stacks = stacks_create();
	stacks_thread(stacks, 1, 1, "py");
	stacks_add(stacks, (struct stack_sample){ FRAMES("main", "jit:py::run", "eval", "jit:py::f", "add"),
						  .tid = 1 });
	stacks_add(stacks, (struct stack_sample){ FRAMES("main", "gc"), .tid = 1 });
	stacks_save(stacks, "in");
	expect_text(folded("--frames native"), "py;main;eval;add 1\npy;main;gc 1\n");
	expect_text(folded("--frames python"), "py 1\npy;py::run;py::f 1\n");
}

Test(selection, a_name_can_be_given_as_it_is_printed_and_a_bad_pattern_is_refused)
{
	struct stacks *stacks = stacks_create();
	stacks_add(stacks, (struct stack_sample){ FRAMES("f(int)", "operator[]"), .tid = 1 });
	stacks_add(stacks,
		   (struct stack_sample){ FRAMES("aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa!"), .tid = 1 });
	stacks_save(stacks, "in");
	expect_text(folded("--focus 'f(int)'"), ":1;f(int);operator[] 1\n");
	expect_text(folded("--focus '\\Qoperator[]'"), ":1;f(int);operator[] 1\n");
	expect_failure("unspool report in --focus 'operator[]'", 2, "write '\\Qoperator[]'");
	expect_failure("unspool report in --hide ''", 2, "--hide: the regular expression is empty");
	expect_failure("unspool report in --ignore '^(a+)+$'", 2, "takes too long");
	expect_failure("unspool convert -q in --ignore '^(a+)+$' -o a.folded", 2, "takes too long");
	run_ok("test ! -e a.folded");
}

// The waits run from 73 to 103 ms, blocked until 93, and from 94 to 104 ms.
Test(selection, waits_are_chosen_by_their_whole_length_and_cut_to_the_time)
{
	save_shop_profile("in");
	expect_text(folded("--event off-cpu --min-wait 30ms"), "shop;main;serve;read 30000\n");
	folded("--event off-cpu --min-wait 20ms --time 90ms,100ms -o a.unspool");
	expect_contains(report_tables("a.unspool"),
			"off-cpu: 1 sample, 10.00 ms (3.00 ms blocked, 7.00 ms runnable)\n");
	expect_contains(report_tables("in --min-wait 20ms"), "\nselected: 75.0% of 40.00 ms\n");
	expect_contains(report_tables("in --min-wait 20ms"), "cpu-clock: 100 samples");
}

Test(selection, what_counters_counted_in_dropped_samples_is_not_given_to_others)
{
	struct stacks *stacks = stacks_create();
	stacks_add_event(stacks, "page-faults", PERF_COUNT_SW_PAGE_FAULTS)->role = ROLE_COUNTED;
	stacks_group_events(stacks);
	stacks_add(stacks, (struct stack_sample){ FRAMES("f"), .tid = 1,
						  .counters = (uint64_t[]){ NS_PER_MS, 900 } });
	stacks_add(stacks, (struct stack_sample){ FRAMES("g"), .tid = 1,
						  .counters = (uint64_t[]){ 2 * NS_PER_MS, 907 } });
	stacks_save(stacks, "in");
	folded("--focus '^g' -o a.unspool");
	expect_contains(report_tables("a.unspool"), "\n1.00 ms 7 7000 app g\n");
}

// A sample a minute, from 23:55:00.5 UTC on 1 January 2024.
static void save_samples_around_midnight(void)
{
	struct stacks *stacks = stacks_create();
	Unspool__Clocks clocks = UNSPOOL__CLOCKS__INIT;
	clocks.has_realtime = true;
	clocks.realtime = 1704153300 * NS_PER_SECOND + 500 * NS_PER_MS;
	stacks_note(stacks, &NOTE_OF(CLOCKS, .has_time = true, .time = NS_PER_SECOND, .clocks = &clocks));
	for (uint64_t minute = 0; minute < 10; minute++)
		stacks_add(stacks, (struct stack_sample){ FRAMES("f"), .tid = 1,
							  .time = (1 + 60 * minute) * NS_PER_SECOND });
	stacks_save(stacks, "in");
}

Test(selection, times_of_day_are_local_and_may_pass_midnight)
{
	static const struct {
		const char *zone, *time;
		int samples;
	} cases[] = {
		{ "UTC", "23:56,23:58", 2 },
		{ "UTC", "23:50-23:56", 1 },
		{ "UTC", "23:58,00:01", 3 },
		{ "UTC", "0:01,0:03", 2 },
		{ "UTC", "00:03,", 2 },
		{ "UTC", ",23:56:00.6", 2 },
		{ "UTC", "1m, 00:00", 4 },
		{ "UTC", "2024-01-01 23:59,2024-01-02T00:02:30", 4 },
		{ "UTC", "10:00,11:00", 0 },
		{ "XYZ-2", "01:56,01:59", 3 },
		{ "XYZ-2", "2024-01-01T23:56:00.6Z,2024-01-01 19:00:00 -0500", 3 },
		{ "XYZ-2", "2024-01-02T05:29+05:30,2024-01-02 00:01 UTC", 2 },
	};
	save_samples_around_midnight();
	for (size_t i = 0; i < COUNT_OF(cases); i++)
		cr_expect_eq(folded_count(run_ok("TZ=%s unspool-mux -i in --time '%s'", cases[i].zone,
						 cases[i].time),
					  ""),
			     cases[i].samples, "%s", cases[i].time);
	expect_contains(run("TZ=UTC unspool report in --time 10:00,11:00").err, "and ends at 00:04:00.500\n");
	expect_failure("unspool report in --time 14:05,14:03", 2, "does not end after it starts");
	expect_failure("unspool report in --time 25:00,", 2, "expected START,END");
	expect_failure("unspool report in --time 2023-02-29T10:00,", 2, "expected START,END");
	expect_failure("unspool report in --time '2024-01-01 10:00 pm,'", 2, "expected START,END");
	save_shop_profile("in");
	expect_failure("unspool report in --time 14:03,", 2, "does not tell the time of day");
}
