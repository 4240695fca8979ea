// Live recordings whose stacks are copied by BPF.
#include <stdio.h>

#include "tests/support/bpf.h"
#include "tests/support/shell.h"

#define CALLS "-e syscalls:sys_enter_getpgid"

static void build_twins(void)
{
	require_bpf();
	run_ok("gcc -O2 -pthread $SOURCE/tests/fixtures/bpf/twins.c -o twins");
}

TestSuite(bpf_stacks, .init = build_twins);

// Runs of one frame become "descend*N".
static const char *shortened(const char *command)
{
	return run_ok(
		"%s | awk '{ n = gsub(/descend;/, \"\"); sub(/syscall /, \"descend*\" n \" \"); print }' | "
		"sed -E 's/^twins;(.*;take_turns;)?//'",
		command);
}

static const char *record_twins(const char *options, const char *arguments)
{
	return shortened(text_of("unspool record -q " CALLS " %s --stats stats -o - -- ./twins %s", options,
				 arguments));
}

static double stat_of(const char *expression)
{
	return run_number("jq '%s' stats", expression);
}

Test(bpf_stacks, a_stack_of_900_kb_is_whole_by_default)
{
	expect_text(record_twins("", "900 2"), "left;descend*900 2\nright;descend*900 2\n");
	cr_expect_eq(stat_of(".stack_ends.root"), 4);
	expect_text(run_ok("jq -r .stack_copy stats"), "bpf\n");
}

Test(bpf_stacks, so_is_that_of_a_thread_and_a_larger_one_on_request)
{
	expect_text(record_twins("--call-graph dwarf,8M", "5000 1 thread"),
		    "left;descend*5000 1\nright;descend*5000 1\n");
	cr_expect_eq(stat_of(".stack_ends.root"), 2);
}

Test(bpf_stacks, a_stack_beyond_the_size_is_marked_and_the_summary_says_how_to_raise_it)
{
	struct outcome outcome = run("unspool record " CALLS " -o - -- ./twins 1500 1");
	cr_expect_eq(folded_count(outcome.out, "^twins;\\[incomplete:dump_exhausted\\];(descend;)+syscall$"),
		     2);
	expect_contains(outcome.err, "dwarf,8M");
}

Test(bpf_stacks, a_fiber_is_copied_up_to_its_cap)
{
	expect_text(record_twins("", "200 1 fiber"), "left;descend*200 1\nright;descend*200 1\n");
	expect_contains(record_twins("", "300 1 fiber"), "[incomplete:dump_exhausted]");
}

Test(bpf_stacks, a_short_stack_is_copied_to_its_end_and_no_further)
{
	// perf's dump would go on through the environment, which lies above the first stack pointer.
	run_ok("PADDING=$(printf %%060000d 0) unspool-capture " CALLS " -o raw -- ./twins 1 50");
	cr_expect_lt(run_number("stat -c %%s raw"), 100 * 5000);
}

// The kernel has one more frame, __traceiter, while anyone else records the tracepoint.
Test(bpf_stacks, every_system_call_of_a_shell_has_the_stack_that_a_dump_gives)
{
	const char *record =
		"unspool record -q -e raw_syscalls:sys_enter --call-graph dwarf,65528 -m 32M --hide traceiter -o -";
	const char *shell =
		"bash -c 'f() { read -r line </dev/null; echo /dev/nul* >/dev/null; }; f; eval f'";
	const char *by_dump = run_ok("%s --stack-copy dump -- %s", record, shell);
	cr_expect_gt(folded_count(by_dump, ";_start;.*;main;"), 20);
	expect_text(run_ok("%s --stack-copy bpf -- %s", record, shell), by_dump);
}

Test(bpf_stacks, a_saved_raw_stream_unwinds_to_the_same_stacks_from_a_file_or_a_pipe)
{
	run_ok("unspool-capture " CALLS " -o raw -- ./twins 700 2");
	const char *whole = "left;descend*700 2\nright;descend*700 2\n";
	expect_text(shortened("unspool convert -q -i raw -j 16 -o -"), whole);
	expect_text(shortened("cat raw | unspool convert -q -i - --unwinder libunwind --max-queued 2M -o -"),
		    whole);
}

Test(bpf_stacks, a_stack_too_large_for_max_queued_loses_its_outer_part_and_says_so)
{
	run_ok("unspool-capture " CALLS " --call-graph dwarf,4M -o raw -- ./twins 3000 1");
	const char *folded = run_ok("cat raw | unspool convert -q -i - --max-queued 2M -o -");
	cr_expect_eq(folded_count(folded, "^twins;\\[incomplete:shed\\];(descend;)+syscall$"), 2);
}

Test(bpf_stacks, a_hit_that_the_filter_refuses_lends_its_stack_to_no_sample)
{
	expect_text(record_twins("--filter 'pid == 2'", "3 200"), "right;descend*3 200\n");
}

// Prints how many samples are whole and right, are cut but have some stack, have only their leaf, and are
// wrong.
#define JUDGE_SCRIPT                                                                                                     \
	"awk -v RS= '{ side = /pid: 0x0*2\\n/ ? \"right\" : \"left\"; other = side == \"left\" ? \"right\" : \"left\"; " \
	"if ($0 ~ \" \" other \"\\\\+\") wrong++; else if (/ _start/ && $0 ~ \" \" side \"\\\\+\") whole++; "            \
	"else if (/ descend/) cut++; else bare++ } END { print whole + 0, cut + 0, bare + 0, wrong + 0 }'"

Test(bpf_stacks, an_overflow_costs_outer_parts_then_stacks_then_samples_and_mixes_up_none)
{
	run_ok("unspool-capture " CALLS " -m 256K -o raw -- ./twins 20 2000 frozen");
	int whole, cut, bare, wrong;
	const char *counts = run_ok("unspool convert -q -i raw --stats stats -f script | " JUDGE_SCRIPT);
	cr_assert_eq(sscanf(counts, "%d %d %d %d", &whole, &cut, &bare, &wrong), 4);
	cr_expect(whole > 2 && cut > 0 && bare > 0 && wrong == 0, "%s", counts);
	cr_expect_eq(stat_of(".stack_ends.shed"), cut + bare);
	cr_expect_gt(stat_of(".lost.ring"), 0);
	cr_expect_eq(stat_of(".samples + .lost.ring"), 4002);
}

Test(bpf_stacks, a_stalled_reader_costs_the_same_in_the_same_order)
{
	run_ok("unspool-capture " CALLS
	       " -m 32M --max-queued 2M -- sh -c './twins 300 10; ./twins 1 4000; touch done' | "
	       "{ until test -e done; do sleep 0.01; done; cat >raw; }");
	const char *folded = run_ok("unspool convert -q -i raw --stats stats -o -");
	cr_expect_gt(folded_count(folded, ";left;"), 0);
	cr_expect_gt(folded_count(folded, "shed\\];(descend;)+syscall$"), 0);
	cr_expect_gt(folded_count(folded, "shed\\];syscall$"), 0);
	cr_expect_gt(stat_of(".lost.queue"), 0);
	cr_expect_eq(stat_of(".samples + .lost.queue + .lost.ring"), 8020);
}

Test(bpf_stacks, waits_and_page_faults_have_whole_stacks_too)
{
	run_ok("unspool record -q --off-cpu -e page-faults -c 1 -k monotonic_raw -o p.unspool -- ./twins 200 1 thread");
	const char *faults = run_ok("unspool convert -q p.unspool --event page-faults");
	cr_expect_gt(folded_count(faults, ";take_turns;left;(descend;){150,}"), 0);
	cr_expect_eq(folded_count(faults, "incomplete.*descend"), 0);
	expect_contains(run_ok("unspool convert -q p.unspool --event off-cpu"), ";main;");
}
