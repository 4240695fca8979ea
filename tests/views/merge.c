#include "common/base/units.h"
#include "tests/support/shop.h"
#include "tests/support/stacks.h"
#include "tests/views/squeezed.h"

Test(merge, rotated_files_in_any_order_are_the_profile_again)
{
	save_shop_profile("in");
	run_ok("unspool convert -q in --event cpu-clock --rotate 20ms -o part.unspool");
	cr_assert_geq(run_number("ls part* | wc -l"), 5);
	static const char *const options[] = { "-f folded", "-f script", "--time 30ms,70ms" };
	for (size_t i = 0; i < COUNT_OF(options); i++)
		expect_text(run_ok("unspool convert $(ls -r part*) --event cpu-clock %s", options[i]),
			    run_ok("unspool convert in --event cpu-clock %s", options[i]));
	run_ok("unspool convert -q part* --rotate 50ms -o half.folded");
	cr_expect_eq(folded_count(scratch_read("half.folded", NULL), ""), 50);
}

Test(merge, inputs_that_overlap_follow_each_other_in_every_format)
{
	save_shop_profile("in");
	run_ok("cat in | unspool convert -i in -i - in -o a.unspool -o a.txt -o a.html -o a.pftrace -o a.pb.gz -o a.data");
	expect_contains(run_ok("unspool report a.unspool"), "3 profiles merged\n315 samples, none lost");
	const char *report = report_tables("a.unspool");
	expect_contains(report, "\n40.0% 120 40.0% 120 app parse\n");
	expect_contains(report, "\n60.00 ms 3 packer 11 shop 10 pack\n");
	expect_text(report_tables("in in in"), report);
	run_ok("grep -oP ' \\K[0-9]+\\.[0-9]+(?=:)' a.txt | sort -cg");
	cr_expect_eq(run_number("unspool convert -q a.data -o /dev/null --stats - | jq .samples"), 315);
}

Test(merge, stacks_that_bpf_copied_are_still_said_to_be)
{
	struct stacks *stacks = stacks_create();
	stacks->recording.events.items[0].bpf_copy_bytes = MIB;
	stacks_save(stacks, "bpf");
	stacks_save(stacks_create(), "dump");
	expect_text(run_ok("unspool convert -q dump bpf -o /dev/null --stats - | jq -r .stack_copy"),
		    "bpf\n");
}

Test(merge, a_record_without_a_trailer_keeps_its_whole_body)
{
	struct stacks *stacks = stacks_create();
	sideband_encode(&(struct sideband){ PERF_RECORD_COMM, .pid = 1, .tid = 1, .comm.name = "bare" },
			&stacks->records);
	stacks_add(stacks, (struct stack_sample){ FRAMES("f"), .tid = 1 });
	stacks_save(stacks, "in");
	expect_text(run_ok("unspool convert -q in in"), "bare;f 2\n");
}

static struct stacks *start_with_event(const char *name, uint64_t config)
{
	struct stacks *stacks = stacks_create();
	stacks_add_event(stacks, name, config);
	stacks_add(stacks, (struct stack_sample){ FRAMES("f"), 1, 1 });
	return stacks;
}

Test(merge, events_are_matched_by_name_and_refused_if_their_units_differ)
{
	save_shop_profile("shop");
	struct stacks *stacks = start_with_event("migrations", PERF_COUNT_SW_CPU_MIGRATIONS);
	stacks_add_event(stacks, "page-faults", PERF_COUNT_SW_PAGE_FAULTS);
	stacks_add(stacks, (struct stack_sample){ FRAMES("g"), 2, 1, .period = 200 });
	stacks_save(stacks, "other");
	const char *report = report_tables("shop other");
	expect_contains(report, "\npage-faults: 4 samples, 1,000 events\n");
	expect_contains(report, "\nmigrations: 1 sample\n");
	stacks_save(start_with_event("page-faults", PERF_COUNT_SW_TASK_CLOCK), "odd");
	expect_failure("unspool convert shop odd", 1,
		       "cannot merge page-faults: it measures a count in shop, but CPU time in odd\n");
}

Test(merge, says_when_samples_of_different_rates_are_counted_alike)
{
	save_shop_profile("shop");
	struct stacks *stacks = stacks_create();
	stacks->recording.events.items[0].attr.sample_period = 100 * NS_PER_MS;
	stacks_add(stacks, (struct stack_sample){ FRAMES("slow"), .tid = 1 });
	stacks_save(stacks, "other");
	expect_contains(run("unspool report -q shop other").err, "only --weight period adds it up fairly\n");
	expect_contains(run("unspool convert shop other -o a.unspool 2>log && unspool report a.unspool").err,
			"at another rate");
	expect_contains(report_tables("shop other --weight period"),
			"\n50.0% 100.00 ms 50.0% 100.00 ms app slow\n");
}

Test(merge, counters_and_losses_add_up)
{
	struct stacks *stacks = stacks_create();
	stacks_add_event(stacks, "page-faults", PERF_COUNT_SW_PAGE_FAULTS)->role = ROLE_COUNTED;
	stacks_group_events(stacks);
	stacks_add(stacks,
		   (struct stack_sample){ FRAMES("f"), .tid = 1, .counters = (uint64_t[]){ NS_PER_MS, 7 } });
	stacks_sideband(stacks, (struct sideband){ PERF_RECORD_LOST, .lost.count = 5 });
	stacks_save(stacks, "in");
	expect_contains(report_tables("in in"), "\n2.00 ms 14 7000 app f\n");
	expect_contains(run_ok("unspool report in in"), "2 samples, 10 lost to ring overflow");
}

Test(merge, each_input_keeps_its_times_of_day)
{
	for (uint64_t hour = 1; hour <= 2; hour++) {
		struct stacks *stacks = stacks_create();
		Unspool__Clocks clocks = UNSPOOL__CLOCKS__INIT;
		clocks.has_realtime = true;
		clocks.realtime = hour * 3600 * NS_PER_SECOND;
		stacks_note(stacks,
			    &NOTE_OF(CLOCKS, .has_time = true, .time = NS_PER_SECOND, .clocks = &clocks));
		stacks_add(stacks, (struct stack_sample){ FRAMES(text_of("at_%lu", hour)), .tid = 1 });
		stacks_save(stacks, text_of("%lu", hour));
	}
	expect_text(run_ok("TZ=UTC unspool convert 1 2 --time 01:59,02:01"), ":1;at_2 1\n");
}

Test(merge, a_damaged_input_costs_only_its_rest_and_a_missing_one_stops_the_run)
{
	save_shop_profile("in");
	struct outcome cut = run("head -c -100 in >cut; unspool report cut in");
	cr_expect_eq(cut.status, 3);
	expect_contains(cut.err, "cut is cut short");
	expect_contains(cut.out, "cpu-clock: 200 samples");
	expect_failure("unspool convert in absent -o a.folded", 1, "absent");
	run_ok("test ! -e a.folded");
	expect_failure("unspool convert in cut -o cut -f folded", 2, "cut is the input");
	expect_failure("unspool convert - -", 2, "only one profile can come from standard input");
}

Test(merge, warns_that_a_group_with_a_lone_event_has_false_ratios)
{
	struct stacks *stacks = stacks_create();
	stacks_add_event(stacks, "page-faults", PERF_COUNT_SW_PAGE_FAULTS);
	stacks_group_events(stacks);
	stacks_save(stacks, "group");
	stacks_save(stacks_create(), "alone");
	expect_contains(run("unspool report group alone").err,
			"cpu-clock is grouped with other counters in alone than in group");
	expect_lacks(run("unspool report group group").err, "grouped");
}

Test(merge, warns_of_files_that_overlap_but_not_of_those_that_follow_each_other)
{
	save_shop_profile("in");
	expect_contains(run("unspool report in in").err, "overlap in time");
	expect_lacks(run("unspool convert -q in --rotate 20ms -o part.unspool; unspool report part*").err,
		     "overlap");
}

Test(merge, needs_no_descriptor_for_each_input)
{
	save_shop_profile("in");
	expect_contains(run_ok("ulimit -n 64; unspool report $(yes in | head -300)"), "\n31,500 samples");
}

Test(merge, inputs_without_names_are_unwound_and_symbolized)
{
	require_perf_events();
	build_truth();
	run_ok("unspool-capture -q -e cpu-clock -o raw -- ./truth chain 0.1 1 && unspool convert -q raw -o a.unspool");
	double once = folded_count(run_ok("unspool convert raw"), ";spin");
	cr_assert_gt(once, 0);
	cr_expect_eq(folded_count(run_ok("unspool convert raw a.unspool raw"), ";spin"), 3 * once);
}
