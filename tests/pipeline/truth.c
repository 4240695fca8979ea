// Live recordings of a program whose stacks are known.
#include "tests/pipeline/pipeline.h"

#define START "^truth;_start;[^;]+;[^;]+;"

static const char *record_truth_by(const char *way, const char *arguments)
{
	require_perf_events();
	build_truth();
	return run_ok("unspool record -q -e cpu-clock:u -F 2000 --stack-copy %s -o - -- ./truth %s", way,
		      arguments);
}

static const char *record_truth(const char *arguments)
{
	return record_truth_by("auto", arguments);
}

static void expect_known_chain(const char *folded, const char *among, const char *chain)
{
	double all = folded_count(folded, among), exact = folded_count(folded, chain);
	cr_assert_gt(all, 0, "%.2000s", folded);
	cr_expect_geq(exact, 0.99 * all, "%g of %g in:\n%.2000s", exact, all, folded);
}

Test(truth, threads_carry_the_known_chain_with_its_inlined_frame)
{
	const char *folded = record_truth("chain 0.5 2");
	expect_known_chain(folded, ";spin$",
			   "^truth;(_start;[^;]+;[^;]+;main|[^;[]+;[^;]+;worker);outer;middle;inner;spin$");
	cr_expect_gt(folded_count(folded, ";worker;outer;"), 0);
}

Test(truth, recursion_has_its_exact_depth)
{
	expect_known_chain(record_truth("deep 0.4"), ";spin$", START "main;(descend;){100}spin$");
}

Test(truth, a_signal_handler_leads_back_to_the_interrupted_code)
{
	expect_known_chain(record_truth("signal 0.4"), ";spin$",
			   START "main;raise_it;([^;]+;){2,6}handler;spin$");
}

Test(truth, the_vdso_leads_back_to_its_caller)
{
	const char *folded = record_truth("clock 0.4");
	// main asks the time too, and its first call goes through the dynamic linker.
	expect_known_chain(folded, ";(ask_time|now)(;|$)|clock_gettime|vdso]",
			   START "main;(ask_time(;now(;[^;]+){0,3})?|now(;.+)?)$");
	cr_expect_gt(folded_count(folded, ";main;ask_time;now;.*(vdso|__kernel)"), 0, "%s", folded);
}

Test(truth, a_stack_deeper_than_the_dump_is_marked_and_borrows_no_caller)
{
	const char *folded = record_truth_by("dump", "fork 0.4");
	double all = folded_count(folded, ";spin_(left|right)$");
	cr_expect_gt(all, 0);
	cr_expect_eq(
		folded_count(folded, "^truth;\\[incomplete:dump_exhausted\\];(descend;)+spin_(left|right)$"),
		all);
}

Test(truth, the_four_stages_work_as_a_shell_pipeline)
{
	require_perf_events();
	build_truth();
	const char *folded =
		run_ok("unspool-capture -e cpu-clock:u -- ./truth chain 0.4 | unspool-unwind -j 2 | "
		       "unspool-symbolize | unspool-mux -q");
	expect_known_chain(folded, ";spin$", START "main;outer;middle;inner;spin$");
}

Test(truth, every_nap_is_off_cpu_for_at_least_as_long_as_it_asked)
{
	require_root_profiling();
	build_truth();
	run_ok("unspool record -q --off-cpu -e syscalls:sys_exit_clock_nanosleep -o p.unspool -- ./truth sleep 0.3");
	double naps = folded_count(
		run_ok("unspool convert -q p.unspool --event syscalls:sys_exit_clock_nanosleep"), ";nap;");
	double asleep_us =
		folded_count(run_ok("unspool convert -q p.unspool --event off-cpu"), START "main;nap;");
	cr_expect_gt(naps, 0);
	cr_expect_geq(asleep_us, naps * 3000 * 0.95, "%g us in %g naps", asleep_us, naps);
}
