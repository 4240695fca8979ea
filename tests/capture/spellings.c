// The options that people bring along from perf record.
#include "tests/capture/captured.h"

TestSuite(spellings, .init = require_tracepoints);

#define ONLY_CALLS "-e " CALLS " --call-graph none "

Test(spellings, those_that_ask_for_what_is_always_done_are_accepted)
{
	const struct captured *c =
		capture("-gsT -z -z3 --compression-level=1 --sample-cpu -e " CALLS " ./acts calls=3");
	cr_expect(c->samples.count == 3 && !*c->outcome.err, "%s", c->outcome.err);
	run_ok("unspool record -g -vv -z -o p.folded true");
}

Test(spellings, the_rest_are_answered_with_our_way)
{
	struct outcome outcome = run("unspool record --switch-output=1m true");
	cr_expect_eq(outcome.status, 2);
	expect_contains(outcome.err, "--switch-output is perf's; use --rotate");
	expect_contains(run("unspool record -b true").err, "-b is perf's; ");
}

Test(spellings, no_inherit_leaves_out_new_threads_and_children)
{
	cr_expect_eq(capture(ONLY_CALLS "--no-inherit ./acts fork thread calls=5")->samples.count, 5);
}

Test(spellings, all_user_and_all_kernel_set_the_modes_of_every_event)
{
	const struct perf_event_attr *attr =
		&event_named(capture("--all-user -e faults true"), "faults")->attr;
	cr_expect(attr->exclude_kernel && !attr->exclude_user);
	attr = &event_named(capture("--all-kernel -e faults true"), "faults")->attr;
	cr_expect(!attr->exclude_kernel && attr->exclude_user);
}

Test(spellings, switch_events_adds_their_records)
{
	cr_expect_geq(records_of(capture(ONLY_CALLS "--switch-events ./acts naps=5"), PERF_RECORD_SWITCH),
		      10);
}

// The shell must not fork while it waits for the answer: the kernel may give such a child the old state.
Test(spellings, the_control_channel_switches_sampling_on_and_off)
{
	run_ok("mkfifo ctl ack");
	const struct captured *c = capture(
		ONLY_CALLS
		"--filter 'comm == \"acts\"' -D -1 --control fifo:ctl,ack bash -c 'say() { echo $1 >ctl; read -rd \"\" reply <ack; echo $reply; }; "
		"./acts calls=1; say enable; ./acts calls=20; say disable; ./acts calls=300; say enable; ./acts calls=4; "
		"echo stop >ctl; exec ./acts await=never'");
	cr_expect_eq(c->samples.count, 24);
	expect_text(c->outcome.out, "ack\nack\nack\n");
}

Test(spellings, a_stage_that_is_fed_folded_text_names_the_missing_option)
{
	struct outcome outcome = run("echo 'app;main;work 12' | unspool-unwind -o out");
	cr_expect_eq(outcome.status, 1);
	expect_contains(outcome.err, "-f perf");
}
