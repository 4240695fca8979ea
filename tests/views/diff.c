#include "common/base/units.h"
#include "common/perf/features.h"
#include "tests/support/shop.h"
#include "tests/support/stacks.h"
#include "tests/views/squeezed.h"

// The times are in milliseconds.
static void save_timed_run(const char *name, unsigned period, unsigned in_parse, unsigned in_copy,
			   const char *extra)
{
	struct stacks *stacks = stacks_create();
	stacks->recording.events.items[0].attr.sample_period = period * NS_PER_MS;
	stacks_add(stacks, (struct stack_sample){ FRAMES(extra), .tid = 1, .repeat = 40 / period });
	stacks_add(stacks,
		   (struct stack_sample){ FRAMES("main", "parse"), .tid = 1, .repeat = in_parse / period });
	stacks_add(stacks,
		   (struct stack_sample){ FRAMES("main", "copy"), .tid = 1, .repeat = in_copy / period });
	stacks_save(stacks, name);
}

Test(diff, leads_with_the_change_in_time_and_leaves_out_noise)
{
	save_timed_run("old", 1, 160, 200, "gone");
	save_timed_run("new", 2, 550, 210, "added");
	expect_text(report_tables("new --diff old"),
		    "cpu-clock: 400.00 ms before, 800.00 ms now (+400.00 ms), in 400 and 400 samples\n"
		    "Change in self\n"
		    "Change Change% Old% Old New% New Module Function\n"
		    "+390.00 ms +244% 40.0% 160.00 ms 68.8% 550.00 ms app parse\n"
		    "+40.00 ms new 0.0% 0 5.0% 40.00 ms app added\n"
		    "-40.00 ms -100% 10.0% 40.00 ms 0.0% 0 app gone\n"
		    "... and 1 unchanged, or within sampling noise (-v shows them)\n");
	expect_contains(report_tables("new --diff old -v"),
			"\n+10.00 ms +5% 50.0% 200.00 ms 26.2% 210.00 ms app copy\n");
	expect_contains(report_tables("new --diff old --sort total"),
			"\n+400.00 ms +111% 90.0% 360.00 ms 95.0% 760.00 ms app main\n");
	expect_contains(report_tables("new --diff old --normalize"),
			"\n-190.00 ms -48% 50.0% 400.00 ms 26.2% 210.00 ms app copy\n");
	expect_contains(report_tables("new --diff old --diff old"), "800.00 ms before, 800.00 ms now (0)");
	expect_contains(report_tables("new --diff old --focus copy"),
			"\nselected: 50.0% before, 26.2% now\n");
	expect_contains(report_tables("old --diff old"), "\nall 3 unchanged");
	expect_text(run_ok("unspool diff old new"), run_ok("unspool-report -i new --diff old"));
}

Test(diff, a_function_that_a_low_rate_has_missed_by_chance_is_not_new)
{
	save_timed_run("old", 20, 160, 200, "one");
	save_timed_run("new", 1, 160, 200, "other");
	expect_contains(report_tables("new --diff old"), "\nall 4 unchanged");
}

static void save_work(const char *name, const char *first, unsigned in_first, const char *second,
		      unsigned in_second)
{
	struct stacks *stacks = stacks_create();
	stacks_add(stacks, (struct stack_sample){ FRAMES(first), .tid = 1, .repeat = in_first });
	stacks_add(stacks, (struct stack_sample){ FRAMES(second), .tid = 1, .repeat = in_second });
	stacks_save(stacks, name);
}

Test(diff, namesakes_in_two_modules_differ_unless_one_module_has_replaced_the_other)
{
	save_work("old", "work", 400, "lib:work", 100);
	save_work("new", "work", 100, "lib:work", 400);
	expect_contains(report_tables("new --diff old"),
			"\n+300.00 ms +300% 20.0% 100.00 ms 80.0% 400.00 ms libdemo.so work\n");
	save_work("new", "work", 400, "jit:work", 100);
	expect_contains(report_tables("new --diff old"), "\nall 2 unchanged");
}

Test(diff, the_page_counts_the_old_samples_as_they_were_selected)
{
	save_timed_run("old", 1, 160, 200, "gone");
	save_timed_run("new", 1, 550, 210, "added");
	expect_contains(run_ok("unspool convert new --diff old --focus copy -f html | grep '^.old.:'"),
			"200 samples, none lost, 200 filtered");
}

static void save_one_wait(const char *name, const char *event, uint64_t ms)
{
	struct stacks *stacks = stacks_create();
	stacks_add_event(stacks, event, PERF_COUNT_SW_CONTEXT_SWITCHES)->role = ROLE_OFF_CPU;
	stacks_add(stacks, (struct stack_sample){ FRAMES("nap"), 1, 1, .period = ms * NS_PER_MS });
	stacks_save(stacks, name);
}

Test(diff, waits_are_not_sampled_so_every_change_in_them_counts)
{
	save_one_wait("old", "off-cpu", 100);
	save_one_wait("new", "off-cpu", 110);
	expect_contains(report_tables("new --diff old"), "\n+10.00 ms +10% ");
}

static void save_clocks(const char *name, const char *first, const char *second)
{
	struct stacks *stacks = stacks_create();
	event_rename(stacks->recording.events.items, first);
	if (second)
		stacks_add_event(stacks, second, PERF_COUNT_SW_CPU_CLOCK)->attr.sample_period = NS_PER_MS;
	stacks_add(stacks, (struct stack_sample){ FRAMES("main"), .tid = 1, .repeat = 10 });
	if (second)
		stacks_add(stacks, (struct stack_sample){ FRAMES("main"), 1, 1, .repeat = 20 });
	stacks_save(stacks, name);
}

Test(diff, a_counter_with_other_modifiers_stands_in_only_for_want_of_a_namesake)
{
	save_clocks("old", "cpu-clock", NULL);
	save_clocks("new", "cpu-clock:u", NULL);
	expect_contains(report_tables("new --diff old"), "\nthe event was cpu-clock before\n");
	save_clocks("new", "cpu-clock:k", "cpu-clock");
	const char *tables = report_tables("new --diff old");
	expect_contains(tables, "cpu-clock: 10.00 ms before, 20.00 ms now");
	expect_contains(tables, "\ncpu-clock:k: only in the new profile\n");
}

Test(diff, events_that_cannot_be_compared_are_named)
{
	save_shop_profile("old");
	save_timed_run("new", 1, 10, 20, "added");
	expect_contains(report_tables("new --diff old"), "\noff-cpu: only in the old profile\n");
	save_one_wait("new", "page-faults", 1);
	expect_failure("unspool report new --diff old", 1,
		       "cannot compare page-faults: it measures a count in the old");
}

Test(diff, convert_draws_it_only_on_a_page)
{
	save_timed_run("old", 1, 160, 200, "legacy_path");
	save_timed_run("new", 1, 550, 210, "added");
	expect_contains(run_ok("unspool convert new --diff old -f html"), "legacy_path");
	expect_lacks(run_ok("unspool convert new --diff old --ignore legacy_path -f html"), "legacy_path");
	expect_failure("unspool convert new --diff old -o a.folded", 2, "--diff needs an html output");
	expect_failure("unspool convert new --diff old -o a.html --rotate 1s", 2, "--rotate");
	expect_failure("unspool convert new --diff old -f html -o old", 2, "old is the input");
	expect_failure("unspool convert -q new --diff absent -o a.html", 1, "absent");
	run_ok("test ! -e a.html");
}
