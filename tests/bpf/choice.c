// Which way of copying is used, what is said when BPF cannot be had, and what is left in the kernel.
#include "tests/support/bpf.h"
#include "tests/support/shell.h"

#define CALLS "-e syscalls:sys_enter_getpgid"
#define WITHOUT_RIGHTS "setpriv --bounding-set -sys_admin,-bpf "

TestSuite(bpf_choice, .init = require_bpf);

static void build_twins(void)
{
	run_ok("gcc -O2 -pthread $SOURCE/tests/fixtures/bpf/twins.c -o twins");
}

Test(bpf_choice, without_the_rights_it_falls_back_and_says_what_that_costs)
{
	build_truth();
	struct outcome outcome =
		run(WITHOUT_RIGHTS "unspool record -e cpu-clock:u --call-graph dwarf,1M --stats stats "
				   "-o p.folded -- ./truth fork 0.1");
	cr_expect_eq(outcome.status, 0, "%s", outcome.err);
	expect_text(run_ok("jq -r .stack_copy stats"), "dump\n");
	expect_contains(outcome.err, "only up to 64K");
	expect_contains(outcome.err, "--stack-copy bpf");
}

Test(bpf_choice, asking_for_it_then_is_an_error_that_names_them)
{
	struct outcome outcome =
		run(WITHOUT_RIGHTS "unspool record --stack-copy bpf -o p.folded -- touch ran");
	cr_expect_eq(outcome.status, 1);
	expect_contains(outcome.err, "CAP_BPF");
	run_ok("test ! -e ran");
	expect_contains(run_ok(WITHOUT_RIGHTS "unspool doctor"), "NO  stack copy by BPF");
	expect_contains(run_ok("unspool doctor"), "ok  stack copy by BPF");
}

Test(bpf_choice, those_two_capabilities_are_enough)
{
	run_ok("setpriv --bounding-set -all,+bpf,+perfmon unspool record -q --stack-copy bpf -o p.folded -- true");
}

Test(bpf_choice, a_dump_cannot_be_asked_to_hold_more_than_it_can)
{
	struct outcome outcome =
		run("unspool record --stack-copy dump --call-graph dwarf,65K -o p.folded -- true");
	cr_expect_eq(outcome.status, 2);
	expect_contains(outcome.err, "at most 64K");
	cr_expect_eq(run("unspool record --call-graph dwarf,9M -o p.folded -- true").status, 2);
}

Test(bpf_choice, a_tracepoint_that_skips_hits_has_bpf_only_on_request)
{
	build_twins();
	const char *record = "unspool record -q " CALLS " -c 2 --stats stats -o -";
	const char *twins = "taskset -c $(awk '{ print $39 }' /proc/self/stat) ./twins 100 5";
	run_ok("%s -- %s", record, twins);
	expect_text(run_ok("jq -r .stack_copy stats"), "dump\n");
	cr_expect_eq(folded_count(run_ok("%s --stack-copy bpf -- %s", record, twins), ";take_turns;right;"),
		     5);
}

Test(bpf_choice, another_recording_of_the_tracepoint_sees_every_hit_of_its_own)
{
	build_twins();
	const char *folded = run_ok("unspool record -q " CALLS " -o other.folded -- sh -c 'touch started; "
				    "until test -e done; do sleep 0.01; done' &\n"
				    "until test -e started; do sleep 0.01; done\n"
				    "unspool record -q " CALLS
				    " --stack-copy dump -o - -- ./twins 1 100; touch done; wait $!");
	cr_expect_eq(folded_count(folded, ";take_turns;"), 200);
}

// Looks programs and maps up by the ids that capture's descriptors had. The kernel frees them a little later.
Test(bpf_choice, nothing_stays_loaded_after_sigkill)
{
	run_ok("gcc $SOURCE/tests/fixtures/bpf/is_loaded.c -o is_loaded\n"
	       "unspool-capture -e cpu-clock " CALLS
	       " -o raw -- sh -c 'echo $$ >pid; sleep 100 & echo $! >child; wait' "
	       ">/dev/null 2>&1 &\n"
	       "until test -s child; do sleep 0.01; done\n"
	       "trap 'kill $(cat pid child)' EXIT; set -e\n"
	       "cat /proc/$!/fdinfo/* | grep -E '^(prog|map)_id:' >ids; test $(wc -l <ids) -gt 5\n"
	       "./is_loaded <ids; kill -KILL $!\n"
	       "timeout 60 sh -c 'while ./is_loaded <ids; do sleep 0.05; done'");
}
