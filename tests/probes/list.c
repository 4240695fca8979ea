// unspool list.
#include "tests/probes/shop.h"

static const char *listed(const char *pattern)
{
	return run_ok("unspool list '%s' | sed 's/   */: /'", pattern);
}

Test(list, a_pattern_is_part_of_a_name_or_has_wildcards)
{
	expect_contains(listed("*"), "\npage-faults: software\n");
	expect_text(listed("m??or-faults"), "minor-faults: software\nmajor-faults: software\n");
	expect_text(listed("Task-Cl"), "task-clock: software\n");
	struct outcome outcome = run("unspool list no-such-event");
	cr_expect_eq(outcome.status, 1);
	expect_contains(outcome.err, "nothing matches 'no-such-event'");
}

Test(list, tracepoints_are_listed)
{
	require_root_profiling();
	expect_text(listed("sched_switch"), "sched:sched_switch: tracepoint\n");
}

Test(list, a_file_has_functions_and_markers_each_listed_once)
{
	compile_shop();
	expect_contains(listed("./shop"), "uprobe:./shop:sell: function\nusdt:./shop:shop:sold: marker\n");
	expect_text(listed("uprobe:shop:order"),
		    "uprobe:shop:order_large: function\nuprobe:shop:order_small: function\n");
	expect_text(listed("usdt:./shop"), "usdt:./shop:shop:sold: marker\n");
	expect_contains(listed("libc.so.6"), "\nuprobe:libc.so.6:malloc: function\n");
}

Test(list, a_name_cannot_drive_the_terminal)
{
	compile_shop();
	run_ok("objcopy --redefine-sym sell=$'se\\e[2Jll' shop");
	expect_text(listed("uprobe:./shop:se*ll"), "uprobe:./shop:se_[2Jll: function\n");
}
