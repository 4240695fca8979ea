// Live recordings of probes on a program whose calls are known exactly.
#include "common/base/memory.h"
#include "tests/probes/shop.h"

Test(probes, a_function_of_a_library_is_found_by_its_short_name_and_has_whole_stacks)
{
	build_shop();
	const char *folded = run_ok("unspool record -q -e uprobe:libc:malloc -o - -o p.unspool -- ./shop");
	cr_expect_eq(folded_count(folded, TO_MAIN "order_small;[^;]*malloc$"), 30, "%s", folded);
	cr_expect_eq(folded_count(folded, TO_MAIN "order_large;[^;]*malloc$"), 5);
	cr_expect_eq(sum_of_field("arg0"), 30 * 1000 + 5 * 70000);
}

Test(probes, bytes_by_caller_are_the_same_live_and_from_every_saved_form)
{
	build_shop();
	const char *live = run_ok(
		"unspool record -q -e uprobe:libc:malloc --weight arg0 -o - -o p.unspool -o p.data -- ./shop");
	cr_expect_eq(folded_count(live, TO_MAIN "order_small;[^;]*malloc$"), 30 * 1000, "%s", live);
	cr_expect_eq(folded_count(live, TO_MAIN "order_large;[^;]*malloc$"), 5 * 70000);
	expect_text(run_ok("unspool convert -q p.unspool --weight arg0"), live);
	expect_text(run_ok("unspool convert -q p.data --weight arg0"), live);
	cr_expect_eq(folded_count(run_ok("unspool convert -q p.unspool p.data --weight arg0"), "."),
		     2 * 380000);
	expect_contains(run_ok("unspool top -e uprobe:libc:malloc --weight arg0 --refresh 1h -- ./shop"),
			"in which arg0 adds up to 380,000\n");
}

Test(probes, arguments_and_results_are_fields_that_a_filter_can_use)
{
	build_shop();
	run_ok("unspool record -q -e uprobe:./shop:price --filter 'arg0 == 3' -e uretprobe:shop:price -o p.unspool -- ./shop");
	const char *script = run_ok("unspool convert -q p.unspool -f script -o -");
	expect_contains(script, "arg0=3 arg1=6 arg2=9 arg3=12 arg4=15 arg5=18\n");
	cr_expect_eq(sum_of_field("arg0"), 3);
	cr_expect_eq(sum_of_field("retval"), -55);
	const char *folded = run_ok("unspool convert -q p.unspool --event uretprobe:shop:price");
	cr_expect_eq(folded_count(folded, TO_MAIN "sell$"), 10, "%s", folded);
}

Test(probes, a_marker_fires_at_each_of_its_places_and_its_semaphore_is_raised)
{
	build_shop();
	const char *folded = run_ok("unspool record -q -e usdt:./shop:shop:sold -o - -o p.unspool -- ./shop");
	cr_expect_eq(folded_count(folded, TO_MAIN "sell$"), 10, "%s", folded);
	cr_expect_eq(folded_count(folded, ";main$"), 1);
	cr_expect_eq(sum_of_field("arg0"), 55 - 1);
	cr_expect_eq(sum_of_field("arg1"), 55000 + 7);
}

Test(probes, the_target_can_fork_and_its_child_is_probed)
{
	build_shop();
	const char *folded = run_ok("unspool record -q -e uprobe:./shop:price -o - -- ./shop fork");
	cr_expect_eq(folded_count(folded, TO_MAIN "sell;price$"), 20, "%s", folded);
}

Test(probes, a_running_process_is_probed_in_the_file_that_it_runs_though_that_is_gone)
{
	static const char *const cases[][2] = {
		{ "rm -r 'a b'", "shop" },
		{ "cp in/shop in/new; mv in/new in/shop", "./in/shop" },
	};
	for (size_t i = 0; i < COUNT_OF(cases); i++) {
		build_shop();
		// It outlives the recording, since only the process still leads to the file that has its
		// names.
		const char *folded = run_ok(
			SCRIPT
			"rm -f to from in; mkfifo to from; mkdir 'a b'; ln -s 'a b' in; mv shop in; in/shop wait <to >from & shop=$!; "
			"exec 3>to 4<from; await grep -q /shop /proc/$shop/maps; %s; "
			"unspool record -q -e uprobe:%s:price -p $shop -o - -- sh -c 'echo >to; read -r line <from'; "
			"exec 3>&-; wait",
			cases[i][0], cases[i][1]);
		cr_expect_eq(folded_count(folded, ";price$"), 10, "%s", folded);
	}
}

Test(probes, a_markers_narrow_argument_keeps_its_sign)
{
	require_probes();
	run_ok("printf '#include <sys/sdt.h>\\nint main(int count) { short less = -count; STAP_PROBE1(a, b, less); }' | gcc -w -x c - -o app");
	expect_contains(run_ok("unspool record -q -e usdt:./app:a:b -f script -o - -- ./app"), " arg0=-1\n");
}

Test(probes, cpp_functions_go_by_their_printed_names_in_lists_and_groups)
{
	require_probes();
	run_ok("g++ -O2 -g $SOURCE/tests/fixtures/probes/cart.cpp -o cart");
	run_ok("unspool record -q --stats stats -o p.unspool -e 'uprobe:./cart:shop::Cart<int, char>::add,"
	       "{uprobe:./cart:shop::Cart<int, char>::operator<,page-faults},"
	       "uprobe:./cart:_ZN4shop4CartIicE3addEi/name=whole,period=3/' -- ./cart");
	expect_text(run_ok("jq -r '.events[] | select(.samples > 0) | \"\\(.samples) \\(.name)\"' stats"),
		    "4 uprobe:./cart:shop::Cart<int, char>::add\n"
		    "2 uprobe:./cart:shop::Cart<int, char>::operator<\n"
		    "1 whole\n");
}

Test(probes, a_config_names_one_as_it_does_a_tracepoint)
{
	build_shop();
	const char *folded = run_ok(
		"echo 'data_sources { config { name: \"linux.perf\" perf_event_config { callstack_sampling {} "
		"timebase { period: 1 tracepoint { name: \"uprobe:./shop:price\" } } } } }' >config; "
		"unspool record -q --config config -o - -- ./shop");
	cr_expect_eq(folded_count(folded, TO_MAIN "sell;price$"), 10, "%s", folded);
}

Test(probes, a_stack_through_a_call_that_a_return_probe_has_hooked_is_marked_and_invents_no_caller)
{
	build_shop();
	const char *folded = run_ok("unspool record -q -e uretprobe:./shop:descend -o - -- ./shop nested");
	cr_expect_eq(folded_count(folded, "^shop;_start;[^;]+;[^;]+;main$"), 1, "%s", folded);
	cr_expect_eq(folded_count(folded, "^shop;\\[incomplete:no_module\\];\\[unknown\\];descend$"), 3, "%s",
		     folded);
}

Test(probes, a_breakpoint_sees_each_write)
{
	require_perf_events();
	compile_shop();
	if (run("test -d /sys/bus/event_source/devices/breakpoint").status)
		skip_test("this kernel has no hardware breakpoints");
	const char *folded = run_ok(
		"unspool record -q -e mem:0x$(nm shop | awk '$3 == \"stock\" { print $1 }')/8:w:u -o - -- ./shop");
	cr_expect_eq(folded_count(folded, TO_MAIN "restock$"), 25, "%s", folded);
	cr_expect_eq(folded_count(folded, "."), 25);
}

static void expect_refusal(const char *event, const char *message)
{
	struct outcome outcome = run("unspool record -e '%s' -o p.unspool -- touch ran", event);
	cr_expect_eq(outcome.status, 2, "%s: %s", event, outcome.err);
	expect_contains(outcome.err, message);
	cr_expect_neq(run("test -e ran").status, 0);
}

Test(probes, mistakes_are_named_before_the_command_starts)
{
	build_shop();
	run_ok("head -c 100 shop >cut; echo text >notes");
	expect_refusal("uprobe:./shop:order_smal",
		       "./shop has no function 'order_smal'; the nearest: 'order_small', 'order_large'");
	expect_refusal("usdt:./shop:sold", "has no marker 'sold'; the nearest: 'shop:sold'");
	expect_refusal("uprobe:./shop", "is not of the form uprobe:FILE:FUNCTION");
	expect_refusal("uprobe:./absent:main", "cannot open ./absent: No such file");
	expect_refusal("uprobe:libabsent:main", "there is no library or program called 'libabsent'");
	expect_refusal("uprobe:./notes:main", "./notes: it is not a program or library");
	expect_refusal("uprobe:./cut:main", "./cut");
	expect_refusal("uprobe:libc:memchr", "memchr only chooses among versions");
}

Test(probes, none_is_left_after_any_ending_and_a_killed_run_is_cleared_by_the_next)
{
	build_shop();
	if (run("unshare --mount true").status)
		skip_test("a mount namespace is needed to read tracefs");
	expect_text(run_ok("unshare --mount bash $SOURCE/tests/fixtures/probes/endings.sh"),
		    "while it runs: 1\nafter another run: 1\nafter INT: 0\nafter TERM: 0\nafter HUP: 0\n"
		    "after a failure to start: 0\nafter KILL and another run: 0\n");
}
