// Stacks that are copied by BPF, with other toolchains and with perf as the reader.
#include "tests/support/bpf.h"
#include "tests/support/shell.h"

#define CALLS "-e syscalls:sys_enter_getpgid"

TestSuite(bpf_peers, .init = require_bpf);

Test(bpf_peers, perf_unwinds_the_raw_stream_as_far_as_its_own_dump_would_go)
{
	require_command("perf");
	const char *script = run_ok(
		"gcc -O2 -pthread $SOURCE/tests/fixtures/bpf/twins.c -o twins && unspool-capture " CALLS
		" -- ./twins 200 2 | perf script -i - | tee script | grep -c sys_enter_getpgid");
	expect_text(script, "4\n");
	cr_expect_gt(run_number("grep -c ' descend' script"), 100);
}

#ifdef __x86_64__
Test(bpf_peers, a_32_bit_task_has_whole_stacks_in_both_kinds_of_thread)
{
	run_ok("gcc -m32 -idirafter /usr/include/x86_64-linux-gnu -O2 -pthread $SOURCE/tests/fixtures/bpf/twins.c -o twins");
	const char *folded = run_ok(
		"unspool record -q -e cpu-clock:u -o - -- sh -c './twins 300 4000; ./twins 300 4000 thread'");
	cr_expect_gt(folded_count(folded, ";main;take_turns;(left|right);(descend;){100}"), 0);
	cr_expect_gt(folded_count(folded, "^twins;[^;[]+;[^;]+;take_turns;(left|right);(descend;){100}"), 0);
	cr_expect_eq(folded_count(folded, "dump_exhausted.*descend"), 0);
}
#endif

Test(bpf_peers, a_goroutine_is_copied_to_the_end_of_its_own_stack)
{
	require_command("go");
	run_ok("GOCACHE=$PWD/cache go build -o deep $SOURCE/tests/fixtures/bpf/deep.go");
	const char *folded = run_ok("unspool record -q -e cpu-clock:u -o - -- ./deep");
	double all = folded_count(folded, ";main.spin$");
	cr_expect_gt(all, 0);
	cr_expect_eq(folded_count(folded, "^deep;runtime.goexit[^;]*;main.work;(main.descend;)+main.spin$"),
		     all, "%.1000s", folded);
}
