#include "tests/mux/streams.h"
#include "tests/support/shell.h"
#include "tests/support/stacks.h"

Test(script, a_sample_is_printed_in_perfs_columns)
{
	save_small_stream();
	cr_expect_str_eq(run_ok("unspool-mux -i in -f script | tail -9"),
			 "app    10 [000]     1.002000:    1000000 cpu-clock: \n"
			 "\t             210 step+0x10 (inlined)\n"
			 "\t             210 work+0x10 (/bin/app)\n"
			 "\t             110 main+0x10 (/bin/app)\n"
			 "\n"
			 "app    10 [001]     1.003000:    1000000 cpu-clock: \n"
			 "\tffffffff81000310 read+0x10 ([kernel.kallsyms])\n"
			 "\t             110 main+0x10 (/bin/app)\n"
			 "\n");
}

Test(script, hostile_names_stay_on_their_lines_and_nothing_about_a_sample_is_left_out)
{
	save_varied_stream();
	cr_expect_str_eq(
		run_ok("unspool-mux -i in -f script"),
		"a b;c_<&\"\uFFFD\uFFFD    10 [000]     1.001000:    1000000 cpu-clock: \n"
		"\t             210 g+0x10 (inlined)\n"
		"\t             210 f;__[2J\uFFFD+0x10 (/bin/app)\n"
		"\t             110 main+0x10 (/bin/app)\n"
		"\n"
		"_#renamed    10 [000]     1.002000:    1000000 cpu-clock: \n"
		"\t             310 hot+0x10 (//anon)\n"
		"\t               0 [incomplete:bad_frame] ([unknown])\n"
		"\n"
		"_#renamed    10 [000]     1.003000:       5000   off-cpu: blocked_ns=4000 runnable_ns=1000 "
		"waker=wa_ker waker_pid=20 waker_tid=21 waker_stack=wake;main\n"
		"\tffffffff81000310 schedule+0x10 ([kernel.kallsyms])\n"
		"\t             210 nap+0x10 (/lib/libdemo.so)\n"
		"\t             110 main+0x10 (/bin/app)\n"
		"\n"
		":99    99 [000]     1.004000:    1000000 cpu-clock: \n"
		"\n");
}

Test(script, each_member_that_moved_gets_its_delta_after_the_one_that_fired)
{
	struct stacks *stacks = stacks_create();
	stacks_add_event(stacks, "page-faults", PERF_COUNT_SW_PAGE_FAULTS);
	stacks_group_events(stacks);
	ARRAY_EACH (event, &stacks->recording.events)
		event->attr.sample_type &= ~PERF_SAMPLE_CALLCHAIN;
	stacks_thread(stacks, 10, 10, "app");
	stacks_add(stacks,
		   (struct stack_sample){ FRAMES("f"), .tid = 10, .counters = (uint64_t[]){ 900, 0 } });
	stacks_add(stacks, (struct stack_sample){ FRAMES("g"), .event = 1, .tid = 10,
						  .counters = (uint64_t[]){ 1000, 7 } });
	stacks_save(stacks, "in");
	cr_expect_str_eq(
		run_ok("unspool-mux -i in -f script"),
		"             app    10 [000]     1.000000:        900   cpu-clock:          10000110 f+0x10 (/bin/app)\n"
		"             app    10 [000]     1.001000:          7 page-faults:          10000210 g+0x10 (/bin/app)\n"
		"             app    10 [000]     1.001000:        100   cpu-clock:          10000210 g+0x10 (/bin/app)\n");
}

Test(script, a_selected_event_carries_all_that_its_group_counted_since_its_last_sample)
{
	struct stacks *stacks = stacks_create();
	stacks_add_event(stacks, "page-faults", PERF_COUNT_SW_PAGE_FAULTS);
	stacks_group_events(stacks);
	const uint64_t totals[][2] = { { 900, 0 }, { 1000, 7 }, { 1900, 8 } };
	for (uint32_t i = 0; i < COUNT_OF(totals); i++)
		stacks_add(stacks, (struct stack_sample){ FRAMES("f"), .event = i % 2, .tid = 10,
							  .counters = totals[i] });
	stacks_save(stacks, "in");
	expect_text(run_ok("unspool-mux -i in -f script --event cpu-clock | awk '/^:/ { print $5, $6 }'"),
		    "900 cpu-clock:\n1000 cpu-clock:\n8 page-faults:\n");
}
