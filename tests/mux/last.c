// --last, and what SIGUSR2 does to a recording.
#include "common/base/units.h"
#include "tests/support/shell.h"
#include "tests/support/shop.h"
#include "tests/support/stacks.h"

// The last record is at 104 ms. The waits run from 73 to 103 ms, and from 94 to 104 ms.
Test(last, the_file_holds_only_the_latest_time_and_stands_alone)
{
	save_shop_profile("in");
	expect_text(
		run_ok("unspool convert -q in --last 19ms -o a.unspool --stats - | jq -c '[.samples, .filtered]'"),
		"[20,85]\n");
	expect_text(run_ok("unspool convert a.unspool --event cpu-clock"),
		    "node;run;hot 10\npacker;[incomplete:dump_exhausted];copy 5\n");
	expect_text(run_ok("unspool convert a.unspool --event off-cpu"),
		    "packer;work;pack 10000\nshop;main;serve;read 18000\n");
	run_ok("unspool convert -q in --last 1h -o a.unspool");
	expect_text(run_ok("unspool convert a_0001.unspool"), run_ok("unspool convert in"));
	expect_text(run_ok("ls"), "a.unspool\na_0001.unspool\nin\n");
}

Test(last, keeps_less_time_and_says_so_when_memory_is_short)
{
	require_own_allocator();
	struct stacks *stacks = stacks_create();
	stacks_add(stacks, (struct stack_sample){ FRAMES("early"), .tid = 1, .repeat = 100000 });
	stacks_add(stacks, (struct stack_sample){ FRAMES("late"), .tid = 1, .repeat = 1000 });
	stacks_save(stacks, "in");
	struct outcome outcome = run("unspool-mux -i in --last 1h --max-memory 24M -o a.folded");
	cr_expect_eq(outcome.status, 0, "%s", outcome.err);
	expect_contains(outcome.err, "fit into a quarter of the memory cap");
	cr_expect_eq(folded_count(scratch_read("a.folded", NULL), "late"), 1000);
	cr_expect_lt(folded_count(scratch_read("a.folded", NULL), "early"), 100000);
}

Test(last, needs_files_and_no_other_rotation)
{
	save_shop_profile("in");
	expect_contains(run("unspool convert in --last 1s").err, "cannot rotate standard output");
	expect_contains(run("unspool convert in --last 1s --rotate 1s -o a.folded").err, "give only one");
	expect_contains(run("unspool convert in --last 1s -o absent/a.folded").err, "No such file");
}

#define RECORD(options) "unspool record -q -e cpu-clock -o a.folded " options " -- ./two"

// The command spins in `before` until SIGUSR2 has been sent and the condition holds, and then in `after`.
static void record_and_signal(const char *command, const char *whom, const char *condition)
{
	require_perf_events();
	static const char program[] =
		"#include <time.h>\n#include <fcntl.h>\n#include <unistd.h>\n"
		"void before(void) { for (clock_t end = clock() + 50000; clock() < end;); creat(\"ready\", 0600);"
		"                    while (access(\"go\", F_OK)) usleep(2000); }\n"
		"void after(void) { for (clock_t end = clock() + 50000; clock() < end;); }\n"
		"int main(void) { before(); after(); }\n";
	scratch_write("two.c", program, sizeof(program) - 1);
	run_ok("cc -g two.c -o two; %s & driver=$!\n"
	       "until [ -e ready ] && pgrep -P $driver unspool-mux; do sleep 0.02; done; kill -USR2 %s\n"
	       "until %s; do sleep 0.02; done; touch go; wait $driver",
	       command, whom, condition);
}

static double samples_in(const char *file, const char *function)
{
	return folded_count(scratch_read(file, NULL), text_of(";main;%s", function));
}

Test(last, sigusr2_writes_what_is_held_and_the_recording_goes_on)
{
	record_and_signal(RECORD("--last 1h --on-rotate 'echo >>hooked'"), "$driver", "[ -e a.folded ]");
	cr_expect_gt(samples_in("a.folded", "before"), 0);
	cr_expect_eq(samples_in("a.folded", "after"), 0);
	cr_expect_geq(samples_in("a_0001.folded", "before"), samples_in("a.folded", "before"));
	cr_expect_gt(samples_in("a_0001.folded", "after"), 0);
	expect_text(scratch_read("hooked", NULL), "a.folded\na_0001.folded\n");
}

Test(last, sigusr2_starts_a_new_file_under_rotation)
{
	record_and_signal(RECORD("--rotate 1h"), "$driver", "[ -e a.folded ]");
	cr_expect_gt(samples_in("a.folded", "before"), 0);
	cr_expect_eq(samples_in("a.folded", "after"), 0);
	cr_expect_gt(samples_in("a_0001.folded", "after"), 0);
}

Test(last, sigusr2_also_rotates_the_conversion_of_a_pipe)
{
	record_and_signal(
		"unspool-capture -q -e cpu-clock -- ./two | unspool convert -q --rotate 1h -o a.folded",
		"$driver", "[ -e a.folded ]");
	cr_expect_eq(samples_in("a.folded", "after"), 0);
	cr_expect_gt(samples_in("a_0001.folded", "after"), 0);
}

Test(last, sigusr2_ends_no_process_of_a_plain_recording_and_is_not_blocked_for_the_command)
{
	record_and_signal(RECORD("--stats stats"),
			  "$driver $(pgrep -P $driver,$(pgrep -d, -P $driver) ^unspool)", "true");
	cr_expect_gt(samples_in("a.folded", "after"), 0);
	cr_expect_eq(run_number("jq '[.processes[].restarts] | add' stats"), 0);
	expect_text(run_ok("unspool record -q -e cpu-clock -o a.folded -- grep SigBlk /proc/self/status"),
		    "SigBlk:\t0000000000000000\n");
}
