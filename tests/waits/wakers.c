// Who ends a wait, and from where (tests/fixtures/waits/ledger.cpp).
#include "tests/support/bpf.h"
#include "tests/support/recipe.h"
#include "tests/support/shell.h"

#define BY_AUDITOR "' teller [0-9]+ +auditor [0-9]+ in audit_accounts .* < deposit'"

static void build_ledger(void)
{
	require_root_profiling();
	require_command("g++");
	if (run("test $(readlink /proc/self/ns/pid) = 'pid:[4026531836]'").status)
		skip_test("wakers are not named inside a pid namespace");
	run_ok("g++ -O1 -g -pthread $SOURCE/tests/fixtures/waits/ledger.cpp -o ledger");
}

TestSuite(wakers, .init = build_ledger);

Test(wakers, each_wait_for_a_lock_names_the_function_that_released_it)
{
	const char *const options[] = { "", "--stack-copy dump", "-e sched:sched_waking" };
	for (size_t i = 0; i < 3; i++) {
		run_ok("unspool record -q --off-cpu %s -o p.unspool -- ./ledger 3", options[i]);
		const char *waits = run_ok("unspool report p.unspool --waits --min-wait 30ms | tee waits");
		cr_expect_eq(run_number("grep -cE " BY_AUDITOR " waits || true"), 3, "%s:\n%s", options[i],
			     waits);
		cr_expect_eq(
			run_number("unspool convert -q p.unspool --event off-cpu -f script -o - | "
				   "grep -cE 'mutex::unlock;.*audit_accounts;main;[^[]*;_start$' || true"),
			3, "%s", options[i]);
	}
	expect_lacks(run("unspool report p.unspool --waits --min-wait 100s").out, "deposit");
}

Test(wakers, an_outsider_and_an_interrupt_give_no_user_stack)
{
	const char *const ways[] = { "auto", "dump" };
	for (size_t i = 0; i < 2; i++) {
		const char *wakers = run_ok(
			"set -e; rm -f fifo pid; mkfifo fifo; unspool-capture --off-cpu --stack-copy %s -o raw -- "
			"sh -c 'sleep 0.01; echo $$ >pid; read line <fifo' &\n"
			"until test -s pid && grep -q ') S' /proc/$(cat pid)/stat; do sleep 0.01; done\n"
			"echo >fifo; wait $!; unspool convert -q raw --event off-cpu -f script -o - | "
			"grep -E \"waker_tid=$$ |hrtimer_interrupt\"",
			ways[i]);
		expect_contains(wakers, " waker=bash ");
		expect_lacks(wakers, "[incomplete");
		expect_lacks(wakers, ";_start");
		expect_lacks(wakers, "0x");
	}
}

Test(wakers, the_recipe_tells_who_holds_the_lock)
{
	const char *commands = recipe("Who holds the lock?", 0);
	const char *text = run_ok("set -e; ./ledger 3000 & pid=$!; trap 'kill $pid' EXIT\n"
				  "source <(sed s/10s/0.5s/ <<'END'\n%sEND\n) | tee report",
				  commands);
	cr_expect_gt(run_number("grep -cE " BY_AUDITOR " report || true"), 0, "%s", text);
}
