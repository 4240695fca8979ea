// The views of a report beyond its main table.
#include "common/base/units.h"
#include "tests/support/shop.h"
#include "tests/support/stacks.h"
#include "tests/views/squeezed.h"

// Keeps the indents of the last column.
static const char *tree(const char *options)
{
	return run_ok("unspool report in --tree %s | tail -n +4", options);
}

Test(queries, the_tree_goes_from_the_top_down_with_the_heaviest_first)
{
	save_shop_profile("in");
	expect_text(tree("--event cpu-clock"),
		    "  Total%  Total  Self%  Self  Module             Function\n"
		    "   60.0%     60   0.0%     0  app                main\n"
		    "   60.0%     60   0.0%     0  app                  serve\n"
		    "   40.0%     40  40.0%    40  app                    parse\n"
		    "   20.0%     20   0.0%     0  libdemo.so             read\n"
		    "   20.0%     20  20.0%    20  [kernel.kallsyms]        sys_read\n"
		    "   25.0%     25   0.0%     0  app                work\n"
		    "   25.0%     25   0.0%     0  app                  pack\n"
		    "   25.0%     25   0.0%     0  app                    pack\n"
		    "   25.0%     25  25.0%    25  libdemo.so               copy\n"
		    "   10.0%     10   0.0%     0  app                run\n"
		    "   10.0%     10  10.0%    10  anon                 hot\n"
		    "    5.0%      5   0.0%     0                     [incomplete:dump_exhausted]\n"
		    "    5.0%      5   5.0%     5  libdemo.so           copy\n");
	expect_contains(tree("--event cpu-clock --top 5"), "parse\n"
							   "   25.0%     25   0.0%     0  app     work\n"
							   "   25.0%     25   0.0%     0  app       pack\n"
							   "  ... and 8 more (--top N)\n");
}

Test(queries, the_tree_of_a_function_goes_up_through_its_callers)
{
	save_shop_profile("in");
	expect_text(tree("--event cpu-clock --function copy"),
		    "copy: 30.0% self, 30.0% total\n"
		    "  Total%  Total  Module      Function\n"
		    "   30.0%     30  libdemo.so  copy\n"
		    "   25.0%     25  app           pack\n"
		    "   25.0%     25  app             pack\n"
		    "   25.0%     25  app               work\n"
		    "    5.0%      5                [incomplete:dump_exhausted]\n");
	expect_contains(tree("--function pack"),
			"   25.0%     25  app     pack\n   25.0%     25  app       work\n\n");
}

Test(queries, the_size_of_a_deep_tree_follows_its_depth)
{
	static const char *frames[5001];
	for (size_t i = 0; i < COUNT_OF(frames) - 1; i++)
		frames[i] = "f";
	struct stacks *stacks = stacks_create();
	stacks_add(stacks, (struct stack_sample){ frames, .tid = 1 });
	stacks_save(stacks, "in");
	expect_contains(tree(""), " [4999] f\n");
	cr_expect_lt(strlen(tree("")), 500 * COUNT_OF(frames));
}

Test(queries, whole_stacks_come_heaviest_first)
{
	save_shop_profile("in");
	expect_text(report_tables("in --event cpu-clock --stacks -n 2"),
		    "cpu-clock: 100 samples, 100.00 ms\nTotal% Total Module Function\n"
		    "40.0% 40 app parse\napp serve\napp main\n\n"
		    "25.0% 25 libdemo.so copy\napp pack\napp pack\napp work\n"
		    "... and 3 more (--top N)\n");
}

Test(queries, rows_by_comm_join_the_threads_of_one_name)
{
	struct stacks *stacks = stacks_create();
	for (uint32_t tid = 1; tid <= 4; tid++) {
		stacks_thread(stacks, tid, tid, tid > 1 ? "cc1" : "make");
		stacks_add(stacks, (struct stack_sample){ FRAMES("f"), .tid = tid });
	}
	stacks_save(stacks, "in");
	expect_contains(report_tables("in --by comm"), "Total Comm\n75.0% 3 cc1\n25.0% 1 make\n");
}

Test(queries, self_is_the_same_in_every_view_of_a_wait)
{
	struct stacks *stacks = stacks_create();
	stacks->recording.events.items[0].role = ROLE_OFF_CPU;
	const struct wait_tail wait = { NS_PER_MS, 0, UINT32_MAX, UINT32_MAX };
	stacks_add(stacks,
		   (struct stack_sample){ FRAMES("nap", "kernel:schedule"), .tid = 1, .off_cpu = &wait });
	stacks_save(stacks, "in");
	expect_contains(report_tables("in --function nap"), "\nnap: 100.0% self, 100.0% total\n");
	expect_contains(report_tables("in --function schedule"), "\nschedule: 0.0% self, 100.0% total\n");
	expect_contains(report_tables("in --tree"), "\n100.0% 1.00 ms 100.0% 1.00 ms app nap\n");
	expect_contains(run("unspool convert in").err, "100.0%  nap");
}

Test(queries, the_longest_waits_say_when_where_and_who_ended_them)
{
	save_shop_profile("in");
	expect_text(report_tables("in --waits"),
		    "off-cpu: 2 samples, 40.00 ms (20.00 ms blocked, 20.00 ms runnable)\n"
		    "Second Blocked Runnable Thread Waker Where\n"
		    "0.073 20.00 ms 10.00 ms shop 10 packer 11 in pack read < serve < main\n"
		    "0.094 0 10.00 ms packer 11 - pack < work\n");
	expect_lacks(report_tables("in --waits --min-wait 11ms"), "0.094");
	stacks_save(stacks_create(), "none");
	expect_failure("unspool report none --waits", 2, "--off-cpu");
}

Test(queries, the_label_of_samples_without_a_stack_is_no_function)
{
	save_shop_profile("in");
	expect_failure("unspool report in --function stack", 2, "no sample is in a function 'stack'");
}

Test(queries, the_longest_of_many_waits_are_found)
{
	struct stacks *stacks = stacks_create();
	stacks->recording.events.items[0].role = ROLE_OFF_CPU;
	for (uint64_t i = 0; i < 100; i++) {
		const struct wait_tail wait = { 1 + i * 37 % 100, 0, UINT32_MAX, UINT32_MAX };
		stacks_add(stacks, (struct stack_sample){ FRAMES("nap", "kernel:schedule"), .tid = 1,
							  .period = wait.blocked_ns, .off_cpu = &wait });
	}
	stacks_save(stacks, "in");
	expect_contains(
		report_tables("in --waits -n 2"),
		"Where\n0.027 100 ns 0 :1 1 [unknown] nap\n0.054 99 ns 0 :1 1 [unknown] nap\n... and 98 more");
}

Test(queries, a_profile_that_does_not_fit_the_cap_is_reported_as_a_part)
{
	struct stacks *stacks = stacks_create();
	const char *frames[41] = { 0 }, *names[] = { "a", "b", "c", "d" };
	for (uint64_t i = 0, path = 1; i < 20000; i++) {
		for (size_t depth = 0; depth < COUNT_OF(frames) - 1; depth++)
			frames[depth] = names[(path = path * 6364136223846793005 + 1) >> 62];
		stacks_add(stacks, (struct stack_sample){ frames, .tid = 1 });
	}
	stacks_save(stacks, "in");
	struct outcome capped = run("unspool-report -i in --max-memory 8M");
	cr_expect_eq(capped.status, 1);
	expect_contains(capped.out, "; the rest was not read, for the memory cap\n");
	expect_contains(capped.err, "stopped at the memory cap of 8.0 MB");
	expect_lacks(capped.out, "20,000 samples");
	expect_failure("unspool-report -i in --diff in --max-memory 8M", 1, "stopped at the memory cap");
	expect_contains(run("unspool report in --max-memory 8M").err, "stopped at the memory cap of 8.0 MB");
	expect_contains(run_ok("unspool report in"), "20,000 samples");
}
