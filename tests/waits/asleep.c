// Threads that are already asleep when the recording starts (tests/fixtures/waits/stuck.c).
#include <unistd.h>

#include "tests/support/bpf.h"
#include "tests/support/recipe.h"
#include "tests/support/shell.h"

#define AWAIT_SLEEP "until test -e ready && ! grep -q ') [^S] ' /proc/$pid/task/*/stat; do sleep 0.01; done\n"
#define START(command) "set -e; rm -f ready; " command " & pid=$!; trap 'kill $pid' EXIT\n" AWAIT_SLEEP
#define START_STUCK START("./stuck") "reader=$(ls -U /proc/$pid/task | tail -n 1)\n"
#define RECORD "unspool record -q --off-cpu --event off-cpu --duration 0.3s -o - "
#define COUNT_WAITS RECORD "--weight samples "

#define TO_MAIN "^stuck;_start;[^;]+;[^;]+;main;"
#define TO_THREAD "^stuck;[^;[]+;[^;]+;"

static void build_stuck(const char *flags)
{
	require_root_profiling();
	run_ok("gcc %s -fno-optimize-sibling-calls -pthread $SOURCE/tests/fixtures/waits/stuck.c -o stuck; "
	       "test -p go || mkfifo go",
	       flags);
}

static void expect_one_wait(const char *folded, const char *pattern)
{
	cr_expect_eq(folded_count(folded, pattern), 1, "%s in:\n%s", pattern, folded);
}

static void expect_deadlock(const char *folded)
{
	expect_one_wait(folded, TO_MAIN "wait_for_right;");
	expect_one_wait(folded, TO_THREAD "rival;wait_for_left;");
	cr_expect_eq(folded_count(folded, "^stuck"), 4, "%s", folded);
}

Test(asleep, a_deadlock_is_found_afterwards_and_no_thread_notices)
{
	build_stuck("-O2");
	const char *folded =
		run_ok(START_STUCK "switches() { grep -h ctxt /proc/$pid/task/*/status; }\n"
				   "cat /proc/$pid/task/*/syscall >/dev/null; switches >before\n" COUNT_WAITS
				   "-p $pid -o p.unspool; switches | cmp - before");
	expect_deadlock(folded);
	double waited_us =
		folded_count(run_ok("unspool convert -q p.unspool --event off-cpu"), ";wait_for_left;");
	cr_expect_gt(waited_us, 150000);
}

Test(asleep, with_bpf_stacks_are_whole_at_any_depth_and_have_kernel_frames)
{
	require_bpf();
	build_stuck("-O0");
	const char *folded = run_ok(START_STUCK COUNT_WAITS "-p $pid --stats stats");
	expect_deadlock(folded);
	expect_one_wait(folded, TO_THREAD "deep;(descend;){201}.*;handler;.*sys_pause");
	expect_text(run_ok("jq -c '[.stack_ends.root, .guessed_stacks]' stats"), "[4,0]\n");
}

Test(asleep, without_bpf_two_registers_are_enough_for_most_stacks_and_the_rest_say_so)
{
	build_stuck("-O2");
	const char *folded = run_ok(START_STUCK COUNT_WAITS "-p $pid --stack-copy dump");
	expect_deadlock(folded);
	expect_one_wait(folded, "^stuck;\\[incomplete:[a-z_]+\\];.*handler;");
	folded = run_ok(START_STUCK COUNT_WAITS "-p $pid --call-graph fp --no-inline");
	cr_expect_eq(folded_count(folded, "^stuck;\\[incomplete:no_unwind_info\\];[^;]+$"), 4, "%s", folded);
}

Test(asleep, every_kind_of_target_has_its_own_sleepers_and_no_others)
{
	build_stuck("-O2");
	const char *folded = run_ok(START_STUCK COUNT_WAITS "-t $reader");
	expect_one_wait(folded, ".");
	expect_one_wait(folded, TO_THREAD "reader;first_wait;");
	expect_deadlock(run_ok(START_STUCK
			       "unspool record -q --off-cpu -a --duration 0.5s -o all.unspool\n"
			       "unspool convert -q all.unspool -p $pid --event off-cpu --weight samples"));
	folded = run_ok(START("cp stuck stuck$$; ./stuck$$") COUNT_WAITS
			"--name stuck$$ | sed 's/^stuck[0-9]*/stuck/'");
	expect_deadlock(folded);
	expect_one_wait(folded, TO_MAIN);
}

Test(asleep, a_cgroup_has_those_of_its_descendants_too)
{
	build_stuck("-O2");
	const char *group = text_of(
		"%s/unspool-asleep-%d",
		run_ok("{ findmnt -nt cgroup -O perf_event -o TARGET; findmnt -nt cgroup2 -o TARGET; true; } | head -n 1 | tr -d '\\n'"),
		getpid());
	if (run("test -e $(dirname %s)/cgroup.procs && mkdir -p %s/inner", group, group).status)
		skip_test("no cgroup can be made here");
	struct outcome outcome =
		run(START_STUCK "echo $pid >%s/inner/cgroup.procs\n" COUNT_WAITS "-G %s", group, group);
	run_ok("until rmdir %s/inner; do sleep 0.01; done; rmdir %s", group, group);
	expect_deadlock(outcome.out);
	cr_expect_eq(folded_count(outcome.out, "."), 4);
}

Test(asleep, a_command_that_fell_asleep_before_sampling_was_enabled_is_found_once)
{
	build_stuck("-O2");
	expect_deadlock(run_ok(
		"set -e; mkfifo control ack; exec 3<>control 4<>ack\n"
		"unspool record -q --off-cpu --event off-cpu --weight samples -o - -D -1 --control fd:3,4 -- "
		"sh -c 'echo $$ >pid; exec ./stuck' &\n"
		"until test -e ready; do sleep 0.01; done; pid=$(cat pid)\n" AWAIT_SLEEP
		"for order in enable disable enable stop; do echo $order >&3; read -r _ <&4; sleep 0.1; done; wait $!"));
}

Test(asleep, a_wait_that_ends_has_its_waker)
{
	build_stuck("-O2");
	const char *script =
		run_ok(START_STUCK "unspool record -q --off-cpu --event off-cpu -t $reader -f script -o - -- "
				   "sh -c 'sleep 0.3; echo >go; until test -e moved; do sleep 0.01; done' | "
				   "awk -v RS= '/ first_wait/' | grep blocked_ns");
	cr_expect_eq(count_lines(script), 1, "%s", script);
	expect_contains(script, " waker=sh ");
}

Test(asleep, a_reading_is_discarded_if_the_thread_ran_meanwhile)
{
	build_stuck("-O2");
	run_ok("gcc -shared -fPIC $SOURCE/tests/fixtures/waits/disturb.c -o disturb.so");
	const char *const ways[] = { "auto", "dump" };
	for (size_t i = 0; i < 2; i++) {
		const char *folded = run_ok(
			START_STUCK
			"rm -f moved; ASAN_OPTIONS=$ASAN_OPTIONS:verify_asan_link_order=0 "
			"READER=$reader LD_PRELOAD=./disturb.so unspool-capture --off-cpu --duration 0.3s "
			"-t $reader --stack-copy %s -o raw; unspool convert -q raw --event off-cpu -f script -o - | "
			"awk -v RS= '!/blocked_ns=0 / { print /second_wait/ ? \"second\" : \"other\" }' | uniq",
			ways[i]);
		expect_text(folded, "second\n");
	}
}

Test(asleep, without_the_right_to_read_them_a_warning_says_that_they_are_left_out)
{
	build_stuck("-O2");
	struct outcome outcome = run("chmod 777 . go\n" START(
		"setpriv --reuid 65534 ./stuck") "setpriv --bounding-set -sys_ptrace " RECORD "-p $pid");
	cr_expect_eq(outcome.status, 0, "%s", outcome.err);
	expect_contains(outcome.err, "already asleep are left out");
	expect_text(outcome.out, "");
}

Test(recipes, why_is_it_hung)
{
	build_stuck("-O2");
	const char *text = run_ok(START_STUCK "%s", recipe("Why is it hung?", 0));
	expect_contains(text, " < wait_for_left < rival");
	expect_contains(text, " < wait_for_right < main");
}
