#include "common/base/units.h"
#include "tests/support/shell.h"
#include "tests/support/shop.h"
#include "tests/support/stacks.h"

// Returns the report on the stream "in" without its first lines, and with each run of spaces as one.
static const char *tables(const char *options)
{
	return run_ok("unspool-report -i in %s | tail -n +3 | sed -E 's/^ +//; s/ +/ /g'", options);
}

static const char *shop_tables(const char *options)
{
	save_shop_profile("in");
	return tables(options);
}

Test(report, gives_losses_then_self_and_total_with_recursion_counted_once)
{
	save_shop_profile("in");
	expect_text(run_ok("unspool-report -i in --event cpu-clock"),
		    "105 samples, none lost, 95.2% of stacks complete, over 104.00 ms\n"
		    "\n"
		    "cpu-clock: 100 samples, 100.00 ms\n"
		    "  Self%  Self  Total%  Total  Module             Function\n"
		    "  40.0%    40   40.0%     40  app                parse\n"
		    "  30.0%    30   30.0%     30  libdemo.so         copy\n"
		    "  20.0%    20   20.0%     20  [kernel.kallsyms]  sys_read\n"
		    "  10.0%    10   10.0%     10  anon               hot\n"
		    "   0.0%     0   60.0%     60  app                main\n"
		    "   0.0%     0   60.0%     60  app                serve\n"
		    "   0.0%     0   25.0%     25  app                work\n"
		    "   0.0%     0   25.0%     25  app                pack\n"
		    "   0.0%     0   20.0%     20  libdemo.so         read\n"
		    "   0.0%     0   10.0%     10  app                run\n"
		    "   0.0%     0    5.0%      5                     [incomplete:dump_exhausted]\n");
}

Test(report, rows_can_be_lines_modules_threads_or_processes)
{
	expect_contains(shop_tables("--by line"),
			"Module Line Function\n40.0% 40 40.0% 40 app app.h:20 parse\n");
	expect_contains(tables("--by module"),
			"Total Module\n40.0% 40 95.0% 95 app\n30.0% 30 50.0% 50 libdemo.so\n");
	expect_contains(tables("--by thread"),
			"Thread\n60.0% 60 shop 10\n30.0% 30 packer 11\n10.0% 10 node 20\n\n");
	expect_contains(tables("--by process"), "Process\n90.0% 90 shop 10\n10.0% 10 node 20\n\n");
}

Test(report, rows_can_be_sorted_by_total_and_limited)
{
	expect_text(shop_tables("--event cpu-clock --sort total --top 1"),
		    "cpu-clock: 100 samples, 100.00 ms\n"
		    "Self% Self Total% Total Module Function\n"
		    "0.0% 0 60.0% 60 app main\n"
		    "... and 10 more (--top N)\n");
}

Test(report, samples_are_weighted_by_period_where_it_varies)
{
	expect_contains(shop_tables("--event page-faults"), "page-faults: 3 samples, 800 events\n");
	expect_contains(tables("--event page-faults"), "Function\n75.0% 600 75.0% 600 app parse\n");
	expect_contains(tables("--event page-faults --weight samples"),
			"Function\n66.7% 2 66.7% 2 app pack\n");
	expect_contains(tables("--event cpu-clock --weight period"),
			"40.0% 40.00 ms 40.0% 40.00 ms app parse\n");
}

Test(report, one_function_is_shown_with_its_callers_callees_and_lines)
{
	expect_text(
		shop_tables("--event cpu-clock --function serve"),
		"cpu-clock: 100 samples, 100.00 ms\n"
		"serve: 0.0% self, 60.0% total\n"
		"\nCallers\nTotal% Total Module Function\n60.0% 60 app main\n"
		"\nCallees\nTotal% Total Module Function\n40.0% 40 app parse\n20.0% 20 libdemo.so read\n"
		"\nLines\nSelf% Self Total% Total Module Line Function\n0.0% 0 60.0% 60 app app.c:10 serve\n");
	expect_contains(tables("--function pack"),
			"Callers\nTotal% Total Module Function\n25.0% 25 app work\n25.0% 25 app pack\n");
}

Test(report, a_function_is_found_by_its_whole_name_before_a_part_of_it)
{
	struct stacks *stacks = stacks_create();
	stacks_add(stacks,
		   (struct stack_sample){ FRAMES("run", "run(int)", "step(int)", "stepper", "ns::leaf()"),
					  .tid = 1 });
	stacks_save(stacks, "in");
	expect_contains(tables("--function run"), "\nrun: 0.0% self");
	expect_contains(tables("--function step"), "\nstep(int): 0.0% self");
	expect_contains(tables("--function leaf"), "\nns::leaf(): 100.0% self");
	struct outcome ambiguous = run("unspool-report -i in --function ste");
	cr_expect_eq(ambiguous.status, 2);
	expect_contains(ambiguous.err, "'ste' fits several functions, such as 'step(int)' and 'stepper'\n");
	expect_contains(run("unspool-report -i in --function steper").err, "did you mean 'stepper'?\n");
}

Test(report, filters_choose_processes_threads_and_time)
{
	static const struct {
		const char *options;
		int samples;
	} cases[] = {
		{ "-p 10", 90 },
		{ "-p 10,20", 100 },
		{ "-t 11", 30 },
		{ "-p 20 -t 11", 0 },
		{ "--comm packer", 30 },
		{ "--comm shop", 90 },
		{ "--time 30ms,50ms", 20 },
		{ "--time 95ms,", 5 },
		{ "--time ,0.007", 7 },
	};
	save_shop_profile("in");
	for (size_t i = 0; i < COUNT_OF(cases); i++)
		expect_contains(tables(cases[i].options), text_of("cpu-clock: %d samples", cases[i].samples));
}

Test(report, off_cpu_time_is_split_and_names_who_woke_whom)
{
	const char *text = shop_tables("--event off-cpu");
	expect_contains(text, "off-cpu: 2 samples, 40.00 ms (20.00 ms blocked, 20.00 ms runnable)\n");
	expect_contains(text, "75.0% 30.00 ms 75.0% 30.00 ms libdemo.so read\n");
	expect_text(strstr(text, "Who"), "Who woke whom\n"
					 "Blocked Wake-ups Waker Woken Waker's function\n"
					 "20.00 ms 1 packer 11 shop 10 pack\n");
}

Test(report, a_wake_up_by_an_interrupt_is_not_put_down_to_the_task_that_was_running)
{
	struct stacks *stacks = stacks_create();
	stacks->recording.events.items[0].role = ROLE_OFF_CPU;
	stacks_thread(stacks, 1, 1, "app");
	const struct wait_tail wait = { NS_PER_MS, 0, 7, 7, "bystander" };
	stacks_add(stacks, (struct stack_sample){ FRAMES("nap"), .tid = 1, .off_cpu = &wait, .repeat = 2,
						  .waker_frames = FRAMES("busy", "kernel:hrtimer_interrupt",
									 "kernel:run_timers",
									 "kernel:try_to_wake_up") });
	stacks_save(stacks, "in");
	expect_contains(tables(""), "\n2.00 ms 2 [interrupt] app 1 run_timers\n");
	expect_contains(tables("--hide interrupt"), "\n2.00 ms 2 [interrupt] app 1 run_timers\n");
	run_ok("unspool convert -q in --hide kernel -o saved.unspool && mv saved.unspool in");
	expect_contains(tables(""), "\n2.00 ms 2 [interrupt] app 1\n");
}

Test(report, a_wait_counts_as_the_own_time_of_the_user_code_that_waited)
{
	struct stacks *stacks = stacks_create();
	stacks->recording.events.items[0].role = ROLE_OFF_CPU;
	const struct wait_tail wait = { NS_PER_MS, 0, UINT32_MAX, UINT32_MAX };
	stacks_add(stacks,
		   (struct stack_sample){ FRAMES("nap", "kernel:schedule"), .tid = 1, .off_cpu = &wait });
	stacks_save(stacks, "in");
	expect_contains(
		tables(""),
		"\n100.0% 1.00 ms 100.0% 1.00 ms app nap\n0.0% 0 100.0% 1.00 ms [kernel.kallsyms] schedule\n");
	expect_contains(run("unspool-report -i in --comm absent").err, "no sample passes the filters");
}

// The waits run from 73 to 103 ms, blocked until 93, and from 94 to 104 ms.
Test(report, a_wait_counts_in_the_time_that_it_covers)
{
	expect_contains(shop_tables("--event off-cpu --time 90ms,100ms"),
			"off-cpu: 2 samples, 16.00 ms (3.00 ms blocked, 13.00 ms runnable)\n");
	expect_contains(tables("--event off-cpu --interval 20ms"), "Second Samples Time Share\n"
								   "0.060 0 7.00 ms 17.5%\n"
								   "0.080 0 26.00 ms 65.0%\n"
								   "0.100 2 7.00 ms 17.5%\n");
}

// Two samples in each of two functions, a millisecond apart.
static void save_cycles_and_instructions(enum event_role leader_role)
{
	struct stacks *stacks = stacks_create();
	struct event *cycles = &stacks->recording.events.items[0];
	free(cycles->name);
	cycles->name = xstrdup("cycles");
	cycles->role = leader_role;
	stacks_add_event(stacks, "instructions", PERF_COUNT_HW_INSTRUCTIONS)->role = ROLE_COUNTED;
	ARRAY_EACH (event, &stacks->recording.events)
		event->attr.type = PERF_TYPE_HARDWARE;
	stacks_group_events(stacks);
	static const uint64_t totals[][2] = {
		{ 1000, 3000 }, { 2000, 6000 }, { 5000, 7500 }, { 8000, 9000 }
	};
	for (size_t i = 0; i < COUNT_OF(totals); i++)
		stacks_add(stacks, (struct stack_sample){ leader_role == ROLE_POLLED
								  ? NULL
								  : FRAMES(i < 2 ? "add" : "chase"),
							  .tid = 1, .counters = totals[i] });
	stacks_save(stacks, "in");
}

Test(report, a_group_has_a_column_for_each_member_and_ipc)
{
	save_cycles_and_instructions(ROLE_SAMPLED);
	expect_text(strstr(tables(""), "Counters"),
		    "Counters of the group of cycles, up to its last samples\n"
		    "cycles instructions IPC\n"
		    "8,000 9,000 1.12\n"
		    "\n"
		    "cycles instructions IPC Module Function\n"
		    "6,000 3,000 0.50 app chase\n"
		    "2,000 6,000 3.00 app add\n");
}

Test(report, a_group_is_shown_over_time_with_or_without_stacks)
{
	static const enum event_role roles[] = { ROLE_SAMPLED, ROLE_POLLED };
	for (size_t i = 0; i < COUNT_OF(roles); i++) {
		save_cycles_and_instructions(roles[i]);
		expect_contains(tables("--interval 2ms"), "Second cycles instructions IPC\n"
							  "0.000 2,000 6,000 3.00\n"
							  "0.002 6,000 3,000 0.50\n");
	}
}

Test(report, choosing_a_member_that_only_counts_names_the_event_that_samples_for_it)
{
	struct stacks *stacks = stacks_create();
	stacks_add_event(stacks, "page-faults", PERF_COUNT_SW_PAGE_FAULTS)->role = ROLE_COUNTED;
	stacks_group_events(stacks);
	stacks_save(stacks, "in");
	expect_text(run("unspool-report -i in --event page-faults").err,
		    "unspool: page-faults takes no samples; it is counted with those of cpu-clock\n");
}

Test(report, a_count_over_a_clock_is_a_rate_whichever_member_fired)
{
	struct stacks *stacks = stacks_create();
	stacks_add_event(stacks, "page-faults", PERF_COUNT_SW_PAGE_FAULTS);
	stacks_group_events(stacks);
	stacks_add(stacks,
		   (struct stack_sample){ FRAMES("f"), 0, 1, .counters = (uint64_t[]){ NS_PER_MS, 1 } });
	stacks_add(stacks,
		   (struct stack_sample){ FRAMES("f"), 1, 1, .counters = (uint64_t[]){ 2 * NS_PER_MS, 9 } });
	stacks_save(stacks, "in");
	expect_contains(tables(""), "cpu-clock page-faults page-faults/s\n2.00 ms 9 4500\n");
}

Test(report, members_that_sample_without_reading_the_group_are_counted_by_their_periods)
{
	struct stacks *stacks = stacks_create();
	stacks_add_event(stacks, "page-faults", PERF_COUNT_SW_PAGE_FAULTS)->leader = 0;
	stacks_add(stacks, (struct stack_sample){ FRAMES("f"), 0, 1, .repeat = 4 });
	stacks_add(stacks, (struct stack_sample){ FRAMES("f"), 1, 1, .period = 20 });
	stacks_save(stacks, "in");
	expect_contains(tables(""), "\n4.00 ms 20 5000 app f\n");
}

Test(report, tables_keep_to_the_width_of_a_terminal)
{
	require_command("script");
	struct stacks *stacks = stacks_create();
	stacks_add(stacks, (struct stack_sample){ FRAMES("kernel:a_function_with_a_long_name"), .tid = 1 });
	stacks_save(stacks, "in");
	expect_contains(run_ok("script -qec 'stty cols 60; unspool-report -i in' /dev/null"),
			"\n  100.0%     1  100.0%      1  \u2026l.kallsyms]  a_function_wit\u2026\r\n");
}

static void save_run(const char *name, unsigned in_parse, unsigned in_copy, const char *extra)
{
	struct stacks *stacks = stacks_create();
	stacks_add(stacks, (struct stack_sample){ FRAMES(extra), .tid = 1, .repeat = 10 });
	stacks_add(stacks, (struct stack_sample){ FRAMES("main", "parse"), .tid = 1, .repeat = in_parse });
	stacks_add(stacks, (struct stack_sample){ FRAMES("main", "copy"), .tid = 1, .repeat = in_copy });
	stacks_save(stacks, name);
}

Test(report, a_name_cannot_drive_the_terminal)
{
	struct stacks *stacks = stacks_create();
	stacks_thread(stacks, 1, 1, "a\033[2Jb");
	stacks_add(stacks, (struct stack_sample){ FRAMES("x\ny%s\xff"), .tid = 1 });
	stacks_save(stacks, "in");
	expect_contains(tables(""), " app x_y%s\xef\xbf\xbd\n");
	expect_contains(tables("--by thread"), " a_[2Jb 1\n");
}

Test(report, an_input_that_was_cut_short_is_reported_as_far_as_it_goes)
{
	save_run("whole", 70, 20, "first");
	struct outcome cut = run("head -c -200 whole >in; unspool-report -i in");
	cr_expect_eq(cut.status, 3);
	expect_contains(cut.out, " parse\n");
	expect_contains(cut.err, "the report covers what could be read\n");
	cr_expect_eq(run("unspool-report -i whole --diff in").status, 3);
}

Test(report, misuse_gets_one_line_and_no_report)
{
	static const char *const cases[][2] = {
		{ "--time 2s,1s", "does not end after it starts" },
		{ "--time 2s", "expected START,END" },
		{ "-p 1,x", "is not a list of ids" },
		{ "--event cycles", "page-faults" },
		{ "--function main --interval 1s", "give only one" },
		{ "--by line --function main", "--by does not apply to --function" },
	};
	save_shop_profile("in");
	for (size_t i = 0; i < COUNT_OF(cases); i++) {
		struct outcome outcome = run("unspool-report -i in %s", cases[i][0]);
		cr_expect_eq(outcome.status, 2, "%s", cases[i][0]);
		cr_expect_eq(count_lines(outcome.err), 1);
		expect_contains(outcome.err, cases[i][1]);
		cr_expect_str_empty(outcome.out);
	}
}

Test(report, missing_modules_are_named_in_a_warning)
{
	struct stacks *stacks = stacks_create();
	stacks_add(stacks, (struct stack_sample){ FRAMES("main", "missing:libgone.so+0x10"), .tid = 1 });
	stacks_save(stacks, "in");
	struct outcome outcome = run("unspool-report -i in");
	cr_expect_eq(outcome.status, 0);
	expect_contains(outcome.err, "--symfs a folder that holds them: /lib/libgone.so\n");
}

Test(report, the_subcommand_reads_profile_unspool_unless_told_otherwise)
{
	struct outcome nothing = run("unspool report");
	cr_expect_eq(nothing.status, 1);
	expect_contains(nothing.err, "there is no profile.unspool or perf.data here");
	save_run("perf.data", 1, 2, "first");
	expect_contains(run_ok("unspool report"), "cpu-clock: 13 samples");
	save_shop_profile("in");
	run_ok("unspool-mux -i in -o profile.unspool");
	expect_text(run_ok("unspool report --by line"), run_ok("unspool-report -i in --by line"));
	expect_text(run_ok("unspool report - <perf.data"), run_ok("unspool-report -i perf.data"));
}

Test(report, the_subcommand_compares_two_profiles_and_names_one_that_is_missing)
{
	save_run("old", 70, 20, "gone");
	save_run("new", 10, 20, "added");
	expect_text(run_ok("unspool report new --diff old"), run_ok("unspool-report -i new --diff old"));
	static const char *const arguments[] = { "new --diff absent", "absent --diff old" };
	for (size_t i = 0; i < COUNT_OF(arguments); i++) {
		struct outcome outcome = run("unspool report %s", arguments[i]);
		cr_expect_eq(outcome.status, 1);
		cr_expect_eq(count_lines(outcome.err), 1, "%s", outcome.err);
		expect_contains(outcome.err, "absent");
	}
}
