// What mux tells people and scripts about a run.
#include "tests/mux/streams.h"
#include "tests/support/shell.h"
#include "tests/support/stacks.h"

Test(summary, is_short_when_all_is_well_and_absent_with_q)
{
	save_small_stream();
	cr_expect_str_eq(run("unspool-mux -i in -o a.folded").err,
			 "unspool: 4 samples, none lost, 100.0% of stacks complete\n"
			 "  top functions by cpu-clock:\n"
			 "   75.0%  step  in app\n"
			 "   25.0%  read  in [kernel.kallsyms]\n"
			 "unspool: wrote a.folded (37 bytes)\n");
	cr_expect_str_eq(run("unspool-mux -q -i in -o a.folded").err, "");
}

Test(summary, tells_of_throttling)
{
	struct stacks *stacks = stacks_create();
	stacks_add(stacks, (struct stack_sample){ FRAMES("main"), .tid = 1 });
	const uint64_t throttle[] = {
		PERF_RECORD_THROTTLE | UINT64_C(64) << 48, stacks->time, 1, 1, 0, stacks->time, 0, 1
	};
	buffer_append(&stacks->records, throttle, sizeof(throttle));
	stacks_save(stacks, "in");
	expect_contains(run("unspool-mux -i in --stats stats").err,
			"throttled sampling (try a lower rate): 1\n");
	cr_expect_eq(run_number("jq .throttles stats"), 1);
}

Test(summary, gives_losses_with_a_remedy_and_keeps_hostile_names_harmless)
{
	save_varied_stream();
	const char *summary = run("unspool-mux -i in").err;
	expect_contains(
		summary,
		"4 samples, 7 lost to ring overflow, 66.7% of stacks complete, 1 with a guessed frame\n");
	expect_contains(summary, "try a larger -m");
	expect_contains(summary, "top functions by off-cpu:\n  100.0%  nap  in libdemo.so\n");
	struct stacks *stacks = stacks_create();
	stacks_add(stacks, (struct stack_sample){ FRAMES("\x1b[2J\n\x9b"), .tid = 1 });
	stacks_save(stacks, "in");
	expect_contains(run("unspool-mux -i in").err, "100.0%  _[2J_\uFFFD  in app\n");
}

Test(summary, says_where_and_why_stacks_ended_early_and_names_were_missing)
{
	struct stacks *stacks = stacks_create();
	for (int half = 0; half < 2; half++) {
		stacks_add(stacks, (struct stack_sample){ FRAMES("lib:a", "b"), .tid = 1, .repeat = 600,
							  .end = END_DUMP_EXHAUSTED });
		stacks_add(stacks, (struct stack_sample){ FRAMES("main", "stripped:c", "d"), .tid = 1,
							  .repeat = 50 });
		stacks_restart(stacks);
	}
	stacks_add(stacks, (struct stack_sample){ FRAMES("main"), .tid = 1, .end = END_BAD_FRAME });
	stacks_save(stacks, "in");
	const char *summary = run("unspool-mux -i in").err;
	expect_contains(summary, "1,200 stacks ended early in /lib/libdemo.so (dump_exhausted): ");
	expect_contains(summary, "--call-graph dwarf,65528\n");
	expect_contains(summary, "unspool: /lib/libbare.so: stripped; install its symbols\n");
	expect_lacks(summary, "bad_frame");
	expect_contains(run("unspool-mux -v -i in").err, "1 stack ended early in /bin/app (bad_frame)");
}

Test(summary, a_missing_debug_file_gets_one_notice_and_only_where_samples_are)
{
	struct stacks *stacks = stacks_create();
	stacks->problem = "worded anyhow";
	stacks->problem_kind = PROBLEM_NO_DEBUG_FILE;
	stacks_add(stacks,
		   (struct stack_sample){ FRAMES("main", "lib:a", "kernel:k"), .tid = 1, .repeat = 90 });
	stacks_add(stacks, (struct stack_sample){ FRAMES("main", "stripped:b"), .tid = 1, .repeat = 9 });
	stacks_add(stacks, (struct stack_sample){ FRAMES("main"), .tid = 1 });
	stacks_save(stacks, "in");
	const char *notice = "unspool: /lib/libdemo.so: worded anyhow\n"
			     "  also without debug files (-v names them): /lib/libbare.so\n";
	expect_text(strstr(run("unspool-mux -i in").err, "unspool: /"), notice);
	expect_text(
		run("unspool report in in --diff in").err,
		text_of("unspool: warning: files of one machine overlap in time, and are laid end to end; "
			"a sample that is in several counts each time\n%s",
			notice));
	expect_text(run("unspool report -q in").err, "");
	expect_contains(run("unspool-mux -v -i in").err, "unspool: /bin/app: worded anyhow\n");
}

Test(summary, one_warning_lists_the_modules_that_were_hit_but_not_found)
{
	struct stacks *stacks = stacks_create();
	stacks->tables.modules.items[1].state = MODULE_UNVERIFIED;
	stacks->tables.modules.items[2].state = MODULE_MISMATCHED;
	stacks->tables.modules.items[4].state = MODULE_MISSING; // Never hit.
	stacks_add(stacks, (struct stack_sample){ FRAMES("main", "missing:a"), .tid = 1, .repeat = 2 });
	stacks_add(stacks, (struct stack_sample){ FRAMES("lib:b", "main"), .tid = 1 });
	stacks_save(stacks, "in");
	cr_expect_str_eq(
		run("unspool-mux -q -i in").err,
		"unspool: warning: used unverified, for want of a build id to check: /bin/app\n"
		"unspool: warning: missing modules are named by offset; give --symfs a folder that holds them: "
		"/lib/libgone.so, /lib/libdemo.so (mismatched: not the recorded build)\n");
	expect_text(run_ok("unspool-mux -q -i in -o out.folded --stats - | jq -r '.warnings[].kind'"),
		    "modules_unverified\nmodules_missing\n");
	cr_expect_eq(
		run_number(
			"unspool-mux -q -i in -o p.html -o p.pb.gz && zcat -f p.html p.pb.gz | grep -ao 'used unverified' | wc -l"),
		2);
}

Test(summary, names_that_were_given_up_are_a_warning)
{
	struct stacks *stacks = stacks_create();
	stacks->problem = "it does not fit";
	stacks->problem_kind = PROBLEM_GIVEN_UP;
	stacks->tables.modules.items[4].state = MODULE_VERIFIED;
	stacks_add(stacks, (struct stack_sample){ FRAMES("main"), .tid = 1 });
	stacks_save(stacks, "in");
	struct outcome outcome =
		run("unspool-mux -q -i in -o out.folded --stats - | jq -r '.warnings[].kind'");
	expect_text(outcome.out, "names_left_out\n");
	expect_text(outcome.err, "unspool: warning: /bin/app: it does not fit\n");
}

Test(stats, hold_every_count_and_the_process)
{
	save_varied_stream();
	run_ok("unspool-mux -i in --stats s.json");
	cr_expect_str_eq(
		run_ok("jq -c 'del(.processes)' s.json"),
		"{\"samples\":4,\"filtered\":0,\"lost\":{\"ring\":7,\"kernel\":0,\"queue\":0,\"sideband\":0},"
		"\"late\":0,\"guessed_stacks\":1,\"state_clears\":0,\"throttles\":0,\"skipped_records\":0,"
		"\"duration_ns\":4000000,\"outcome\":\"complete\",\"reason\":\"\",\"warnings\":[],"
		"\"stack_copy\":\"dump\","
		"\"events\":[{\"name\":\"cpu-clock\",\"samples\":3},{\"name\":\"off-cpu\",\"samples\":1}],"
		"\"stack_ends\":{\"root\":2,\"no_user_stack\":1,\"bad_frame\":1}}\n");
	cr_expect_str_eq(
		run_ok("jq -c '.processes[] | [.role, .cpu_seconds > 0, .peak_private_kb > 0, .restarts]' s.json"),
		"[\"mux\",true,true,0]\n");
}

Test(stats, stay_well_formed_with_a_hostile_event_name)
{
	struct stacks *stacks = stacks_create();
	stacks_add_event(stacks, "a\"\\\n\xff", PERF_COUNT_SW_PAGE_FAULTS);
	stacks_save(stacks, "in");
	cr_expect_str_eq(run_ok("unspool-mux -i in -o a.txt --stats - | jq -r '.events[1].name'"),
			 "a\"\\\n\uFFFD\n");
}
