// A second signal ends a run whatever it waits for, and a run that fails early spares older files.
#include "tests/pipeline/pipeline.h"

// `start` sets $run and returns once that is blocked for good. Nothing but the signals can end it, so a run
// that does not end fails at the test's time limit.
static double status_at_second_signal(const char *start)
{
	run_ok(SCRIPT "%s; all=\"$run $(descendants $run)\"; kill -TERM $run; await has_taken_sigterm $run; "
		      "sleep 0.2; kill -TERM $run || true; "
		      "await all_gone $all; status_of $run",
	       start);
	return run_number("cat status");
}

static void expect_end_at_second_signal(const char *start)
{
	cr_expect_neq(status_at_second_signal(start), 0);
}

#define BLOCKED_IN "blocked_in() { grep -qE $2 /proc/$1/wchan; }; "

Test(endings, a_fifo_that_nobody_opens_does_not_outlast_a_second_signal)
{
	require_perf_events();
	expect_end_at_second_signal(
		BLOCKED_IN "mkfifo out; unspool record -q -f script -o out -- sleep 1000 & run=$!; "
			   "await stage $run mux; await blocked_in $(stage $run mux) 'partner|fifo'");
	expect_end_at_second_signal(
		BLOCKED_IN
		"unspool-capture -o out -- sleep 1000 & run=$!; await blocked_in $run 'partner|fifo'");
}

Test(endings, a_reader_that_never_reads_does_not_outlast_a_second_signal)
{
	make_raw_stream(2000);
	run_ok("unspool convert -i raw -o p.unspool; mkfifo out");
	expect_end_at_second_signal(BLOCKED_IN
				    "exec 3<> out; unspool convert -i raw -f script -o out & run=$!; "
				    "await stage $run mux; await blocked_in $(stage $run mux) pipe_write");
	expect_end_at_second_signal(BLOCKED_IN
				    "exec 3<> out; unspool-mux -i p.unspool -f script -o out & run=$!; "
				    "await blocked_in $run pipe_write");
}

Test(endings, a_stopped_stage_does_not_outlast_a_second_signal)
{
	require_perf_events();
	double status = status_at_second_signal(
		"unspool record -q -o p.unspool -- sh -c 'touch started; exec sleep 1000' & run=$!; await test -e started; "
		"mux=$(stage $run mux); kill -STOP $mux; { while kill -STOP $mux; do :; done 2> /dev/null & }");
	// On a busy machine mux can finish between two stops, and then the profile has to be whole.
	if (!status)
		run_ok("unspool report p.unspool");
}

Test(endings, the_stages_of_a_merge_do_not_outlast_it)
{
	make_raw_stream(20);
	run_ok(SCRIPT
	       "mkfifo in; unspool convert -i in -i raw -o out.folded & run=$!; "
	       "await stage $run merge; merge=$(stage $run merge); await stage $merge symbolize; "
	       "pools=$(descendants $merge); kill -STOP $pools; kill -KILL $merge; await all_gone $pools; status_of $run");
	cr_expect_eq(run_number("cat status"), 1);
}

Test(endings, an_input_that_is_damaged_before_its_first_sample_replaces_no_file)
{
	make_raw_stream(20);
	run_ok("unspool-unwind -i raw > whole");
	// The longest cut that holds no sample, which is past the preamble.
	run_ok("low=0 high=$(stat -c %%s whole); while ((high - low > 1)); do size=$(((low + high) / 2)); "
	       "head -c $size whole > cut; if test -n \"$(unspool convert -i cut 2> /dev/null)\"; then high=$size; "
	       "else low=$size; fi; done; head -c $low whole > empty; head -c $high whole > one");
	const char *const commands[] = { "unspool convert -f folded", "unspool-unwind", "unspool-symbolize" };
	for (size_t i = 0; i < sizeof(commands) / sizeof(*commands); i++) {
		cr_expect_eq(run("echo older > out; %s -i empty -o out", commands[i]).status, 3);
		expect_text(scratch_read("out", NULL), "older\n");
		cr_expect_eq(run("%s -i one -o out", commands[i]).status, 3);
		expect_lacks(scratch_read("out", NULL), "older");
	}
}
