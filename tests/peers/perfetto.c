// Records with Perfetto configs and loads the traces into Perfetto's own importer.
#include "tests/support/shell.h"
#include "tests/support/stacks.h"

// Every sample with its session's name and its stack as "outermost;...;leaf;".
#define VIEWS                                                                                                   \
	"create perfetto table stacks as with recursive walk(id, names) as ("                                   \
	" select c.id, f.name || ';' from stack_profile_callsite c"                                             \
	" join stack_profile_frame f on f.id = frame_id where parent_id is null union all"                      \
	" select c.id, names || f.name || ';' from walk join stack_profile_callsite c on c.parent_id = walk.id" \
	" join stack_profile_frame f on f.id = frame_id) select * from walk;\n"                                 \
	"create view samples as select s.*, t.name as session, names, thread.name as thread_name"               \
	" from perf_sample s left join stacks on stacks.id = callsite_id join thread using (utid) join"         \
	" (select distinct perf_session_id, name from perf_counter_track where is_timebase) t"                  \
	" using (perf_session_id);\n"

#define SESSIONS "select distinct session from samples order by 1;\n"

static void require_importer(void)
{
	require_root_profiling();
	require_shared();
	require_command("node");
	require_command("micromamba");
	build_truth();
}

TestSuite(perfetto, .init = require_importer);

// Returns the rows of all statements on ./t.pftrace, and of any complaint in its stats table.
static const char *query(const char *statements)
{
	const char *sql =
		text_of(VIEWS "%sselect name, value from stats where value > 0 and severity != 'info';\n",
			statements);
	scratch_write("q.sql", sql, strlen(sql));
	// The tool installs the importer in its cache when first used, so the tests share one, and take turns
	// at that.
	return run_ok(
		"export XDG_CACHE_HOME=$SOURCE/build/cache; mkdir -p $XDG_CACHE_HOME\n"
		"flock $XDG_CACHE_HOME sh -c 'cache=$XDG_CACHE_HOME/perfetto-sql; test -e $cache/whole || { rm -rf $cache; "
		"$SHARED/tools/perfetto-sql t.pftrace q.sql >/dev/null && touch $cache/whole; }' &&\n"
		"$SHARED/tools/perfetto-sql t.pftrace q.sql | awk 'NF && previous; { previous = NF }'");
}

// Returns what was printed.
static const char *record(const char *config, const char *rest)
{
	struct outcome outcome = run("unspool record --config %s -o t.pftrace %s", config, rest);
	cr_assert_eq(outcome.status, 0, "%s", outcome.err);
	return outcome.err;
}

Test(perfetto, cpu_samples_and_every_switch_are_two_sessions)
{
	require_command("perf");
	expect_lacks(
		record("$SHARED/configs/cpu-and-every-switch.txtpb",
		       "-o t.folded -- perf stat -x, -o counted -e sched:sched_switch ./truth sleep 0.4"),
		"warning");
	const char *folded = scratch_read("t.folded", NULL);
	cr_expect_eq(folded_count(folded, "^sched:sched_switch;truth(;|$)"),
		     run_number("awk -F, '/sched_switch/ { print $1 }' counted"));
	expect_text(
		query("select count(distinct perf_session_id) from samples;\n"
		      "select count(*) from samples where session = 'sched:sched_switch';\n"
		      "select count(*) > 0 from samples where session = 'sched:sched_switch'"
		      " and names glob '*;main;nap;*;schedule;*' and thread_name = 'truth';\n"
		      "select count(*) > 0 from samples where session != 'sched:sched_switch'"
		      " and names glob '*;main;outer;middle;inner;spin;*';\n"
		      "select count(*) from process where cmdline = './truth sleep 0.4';\n"
		      "select m.name from stack_profile_frame f join stack_profile_mapping m on m.id = mapping"
		      " where f.name = 'schedule';\n"),
		text_of("2\n%.0f\n1\n1\n1\n/kernel\n", folded_count(folded, "^sched:sched_switch;")));
}

Test(perfetto, every_fault_and_the_one_advice_have_stacks_beside_cpu_samples)
{
	record("$SHARED/configs/cpu-and-faults.txtpb", "-- ./truth faults");
	expect_text(
		query(SESSIONS
		      "select count(*) from samples where session = 'faults' and names glob '*;touch_pages;';\n"
		      "select count(*) from samples where session = 'huge_page_advice';\n"
		      "select count(*) > 0 from samples where session = 'cpu' and names glob '*;main;*';\n"),
		"cpu\nfaults\nhuge_page_advice\n5000\n1\n1\n");
}

Test(perfetto, both_triggers_of_a_group_sample_and_no_count_goes_backwards)
{
	record("$SHARED/configs/sampling-followers.txtpb", "-- ./truth sleep 0.4");
	expect_text(
		query(SESSIONS
		      "select count(*) > 0 from samples where session = 'switch' and names glob '*;nap;*';\n"
		      "select count(*) > 0 from samples where session = 'task_clock' and names glob '*;spin;*';\n"
		      "select count(*) > 0, sum(step < 0) from (select value - lag(value) over"
		      " (partition by track_id order by ts) as step from counter);\n"),
		"switch\ntask_clock\n1\n1\n1|0\n");
}

Test(perfetto, a_follower_that_names_two_events_is_pointed_out)
{
	const char *messages =
		record("$SHARED/configs/mistake-follower-for-stacks.txtpb", "-- ./truth work 0.2");
	expect_contains(
		messages,
		"mistake-follower-for-stacks.txtpb:9: in this follower the counter hides the tracepoint");
	expect_contains(messages, "a data source of its own, or a period");
	expect_text(query(SESSIONS "select count(*) > 0 from samples where names glob '*;spin;';\n"),
		    "cpu-clock\n1\n");
}

Test(perfetto, a_source_without_stacks_is_pointed_out_and_still_records)
{
	const char *messages =
		record("$SHARED/configs/mistake-source-without-stacks.txtpb", "-- ./truth sleep 0.3");
	expect_contains(
		messages,
		"mistake-source-without-stacks.txtpb:3: the samples of sched:sched_switch will have no "
		"stacks; add callstack_sampling {}");
	expect_text(
		query("select count(*) > 0, sum(names glob '*;*;') from samples where session = 'sched:sched_switch';\n"),
		"1|0\n");
}

Test(perfetto, scheduling_tracks_are_whole_and_the_manuals_queries_work)
{
	record("$SOURCE/examples/cpu-and-switches.txtpb", "-- ./truth sleep 0.3");
	const char *manual = run_ok("sed -n '/^```sql/,/^```$/{/^```/!p}' $SOURCE/docs/perfetto.md");
	const char *rows =
		query(text_of("select count(*) > 0 from sched join thread using (utid)"
			      " where name = 'truth' and end_state = 'S';\n"
			      "select count(*) > 0 from thread_state join thread using (utid)"
			      " where name = 'truth' and waker_utid is not null;\n%s"
			      "select count(*) || ' unnamed' from ftrace_event where name is null;\n",
			      manual));
	scratch_write("rows", rows, strlen(rows));
	expect_text(run_ok("head -n 4 rows | cut -d '|' -f 1; tail -n 1 rows"),
		    "1\n1\ncpu\nswitches\n0 unnamed\n");
	expect_contains(rows, "\nspin|");
}

Test(perfetto, off_cpu_time_is_a_session)
{
	run_ok("unspool record --off-cpu -o t.pftrace -- ./truth sleep 0.3");
	expect_text(
		query("select count(*) > 0 from samples where session = 'off-cpu' and names glob '*;nap;*';\n"
		      "select sum(ns) > 3e6 from (select max(value) as ns from counter"
		      " join perf_counter_track t on t.id = track_id where name = 'off-cpu' group by cpu);\n"),
		"1\n1\n");
}

Test(perfetto, a_perf_data_file_without_clocks_or_cpus_converts)
{
	require_command("perf");
	run_ok("perf record -q -N -e cpu-clock -F 499 --call-graph dwarf,4096 -o in.data ./truth work 0.1 &&"
	       "unspool convert -q -i in.data -o t.pftrace -o t.folded");
	expect_text(query("select count(*) from samples where thread_name = 'truth';\n"),
		    text_of("%.0f\n", folded_count(scratch_read("t.folded", NULL), "")));
}

Test(perfetto, odd_stacks_restarts_losses_and_the_guardrail_import_as_written)
{
	struct stacks *stacks = stacks_create();
	stacks_thread(stacks, 7, 7, "app");
	stacks_add(stacks, (struct stack_sample){ FRAMES("main", "inline:step", "jit:hot"), .pid = 7 });
	stacks_add(stacks, (struct stack_sample){ .pid = 7, .end = END_NO_USER_STACK });
	stacks_restart(stacks);
	stacks_add(stacks, (struct stack_sample){ FRAMES("lib:copy"), .pid = 7, .end = END_DUMP_EXHAUSTED });
	stacks_add(stacks, (struct stack_sample){ .pid = 7, .end = END_WORKER_FAILED });
	stacks_sideband(stacks, (struct sideband){ PERF_RECORD_LOST, .lost.count = 3 });
	stacks_save_ending(stacks, "in", UNSPOOL__END__OUTCOME__MEMORY_CAP, "over the cap");
	cr_assert_eq(run("unspool-mux -i in -o t.pftrace").status, 1);
	expect_text(
		query("select ts, perf_session_id, thread_name, names, unwind_error from samples order by ts;\n"
		      "select name, build_id from stack_profile_mapping where name glob '/lib/*';\n"),
		"1000000000|0|app|main;step;hot;|NULL\n"
		"1001000000|0|app|[no stack];|NULL\n"
		"1002000000|0|app|[incomplete:dump_exhausted];copy;|memory_invalid\n"
		"1003000000|0|app|[incomplete:worker_failed];|unknown\n"
		"/lib/libdemo.so|2222222222222222222222222222222222222222\n"
		"perf_cpu_lost_records|3\nperf_guardrail_stop_ts|1003000000\n");
}
