// Stacks that perf's dump cuts short (tests/walk/odd_stacks.c), and that BPF copies whole.
#include "tests/support/bpf.h"
#include "tests/support/chains.h"
#include "tests/support/shell.h"

TestSuite(bpf_odd_stacks, .init = require_bpf);

static const char *record_mode(const char *mode)
{
	return run_ok("gcc -O2 -pthread $SOURCE/tests/fixtures/walk/odd_stacks.c -o odd_stacks && "
		      "unspool record -q -e cpu-clock:u -o - -- ./odd_stacks %s",
		      mode);
}

Test(bpf_odd_stacks, a_handler_on_another_stack_leads_back_to_the_root)
{
	expect_chain(record_mode("signal_elsewhere"), "spin",
		     TO_MAIN "signal_elsewhere;signal_here;_*(GI_+)?kill;[^;]+;handler;");
}

Test(bpf_odd_stacks, a_page_that_is_not_resident_is_passed_over)
{
	expect_chain(record_mode("untouched_frame"), "spin", TO_MAIN "untouched_frame;");
}

Test(bpf_odd_stacks, two_callers_above_the_same_128_kb_are_never_confused)
{
	build_truth();
	const char *folded = run_ok("unspool record -q -e cpu-clock:u -o - -- ./truth fork 0.2");
	expect_chain(folded, "spin_left", TO_MAIN "left;(descend;)+");
	expect_chain(folded, "spin_right", TO_MAIN "right;(descend;)+");
}
