#include <string.h>

#include "common/base/memory.h"
#include "common/base/units.h"
#include "tests/support/shell.h"
#include "tests/support/shop.h"
#include "tests/support/stacks.h"

Test(top, a_pipe_gets_a_plain_table_for_each_interval)
{
	save_shop_profile("in");
	const char *text = run_ok(
		"unspool-report -i in --refresh 60ms --event cpu-clock -n 1 | sed -E 's/^ +//; s/ +/ /g'");
	expect_contains(text, "\ncpu-clock: 60 samples, 60.00 ms\nSelf% Self Total% Total Module Function\n"
			      "66.7% 40 66.7% 40 app parse\n");
	expect_contains(text, "\ncpu-clock: 40 samples, 40.00 ms\nSelf% Self Total% Total Module Function\n"
			      "75.0% 30 75.0% 30 libdemo.so copy\n");
	expect_lacks(text, "\033");
}

// Runs the command on a terminal, between two looks at its settings, while the second command types at it.
// That one can call `await TEXT`, which returns once the screen has shown the text.
static const char *on_a_terminal(const char *command, const char *typist)
{
	require_command("script");
	scratch_write("command", command, strlen(command));
	const char *screen = run_ok(
		"await() { for _ in {1..500}; do grep -qas -- \"$1\" screen && return; sleep 0.05; done; exit 1; }\n"
		"rm -f screen; { %s; await '^finished'; } |\n"
		"SHELL=/bin/bash script -qfec 'trap : INT; stty cols 70 rows 12; stty -g >before; . ./command;"
		"echo status $? >status; stty -g >after; echo; echo finished' screen",
		typist);
	expect_text(scratch_read("after", NULL), scratch_read("before", NULL));
	return screen;
}

Test(top, keys_choose_a_row_and_show_its_callers)
{
	save_shop_profile("in");
	run_ok("mkfifo stream");
	const char *screen =
		on_a_terminal("unspool-report -i stream --refresh 60ms",
			      "exec 3>stream; head -c -100 in >&3; await '7m.*parse';"
			      "printf '\\e[B'; await '7m.*sys_read'; echo; await 'self, .* total';"
			      "printf '\\e[Dskkk'; await '7m.*main'; printf q");
	expect_contains(screen, "sys_read: 33.3% self, 33.3% total");
	expect_contains(screen, "33.3%     20  libdemo.so      read\033[K");
	expect_text(scratch_read("status", NULL), "status 0\n");
}

Test(top, the_choice_moves_past_a_function_that_two_modules_have)
{
	struct stacks *stacks = stacks_create();
	for (int i = 0; i < 100; i++) {
		const char *leaf = i % 10 < 5 ? "twin" : i % 10 < 8 ? "lib:twin" : "third";
		stacks_add(stacks, (struct stack_sample){ FRAMES(leaf), .tid = 1 });
	}
	stacks_save(stacks, "in");
	run_ok("mkfifo stream");
	const char *screen = on_a_terminal("unspool-report -i stream --refresh 60ms",
					   "exec 3>stream; head -c -100 in >&3; await '7m.*twin';"
					   "printf jj; await '7m.*third'; printf q");
	expect_contains(screen, "libdemo.so  twin\033[m");
	expect_contains(screen, "third\033[m");
}

Test(top, the_table_scrolls_and_a_wide_name_is_cut_by_its_columns)
{
	struct stacks *stacks = stacks_create();
	for (unsigned i = 0; i < 9; i++)
		stacks_add(stacks, (struct stack_sample){
					   FRAMES(text_of("f%u_一二三四五六七八九十一二三四五六七八九十", i)),
					   .tid = 1, .repeat = 10 - i });
	stacks_add(stacks, (struct stack_sample){ FRAMES("later"), .tid = 1, .time = 2 * NS_PER_SECOND,
						  .repeat = 9 });
	stacks_save(stacks, "in");
	run_ok("mkfifo stream");
	const char *screen = on_a_terminal("unspool-report -i stream --refresh 60ms",
					   "exec 3>stream; head -c -100 in >&3; await '7m.*f0';"
					   "printf jjjjjjj; await '7m.*f7'; printf q");
	expect_contains(screen, "f7_一二三四五六七八九十一二三\u2026\033[m");
}

Test(top, the_command_does_not_get_the_keys)
{
	require_perf_events();
	on_a_terminal("unspool top -- sh -c 'readlink /proc/self/fd/0 >input'", "true");
	expect_text(scratch_read("input", NULL), "/dev/null\n");
}

Test(top, the_terminal_is_put_back_however_a_live_run_ends)
{
	require_perf_events();
	build_truth();
	static const char *const endings[][2] = {
		{ "printf q", "status 0\n" },
		{ "printf '\\003'", NULL },
		{ "kill -KILL $(pgrep -P $(<driver) -x unspool-report)", "status 1\n" },
		{ "kill -TERM $(<driver)", NULL },
	};
	for (size_t i = 0; i < COUNT_OF(endings); i++) {
		on_a_terminal(
			"sh -c 'echo $$ >driver; exec unspool top -e cpu-clock --refresh 50ms -- ./truth chain 60 1'",
			text_of("await ' spin'; %s", endings[i][0]));
		if (endings[i][1])
			expect_text(scratch_read("status", NULL), endings[i][1]);
	}
}
