// Overload, caps, and processes that die.
#include "tests/pipeline/pipeline.h"
#include "tests/support/synth.h"

Test(stress, with_every_worker_stopped_capture_sheds_then_drops_and_every_event_is_accounted_for)
{
	require_root_profiling();
	run_ok("gcc -O2 -g $SOURCE/tests/fixtures/bursts.c -o bursts -ldl && "
	       "gcc -O2 -g -shared -fPIC $SOURCE/tests/fixtures/bursts.c -o libbursts.so");
	double calls = run_number(
		SCRIPT
		"unspool record -q -j 1 --symbolizers 1 --max-queued 4M -e syscalls:sys_enter_getppid -o p.txt "
		"-o p.folded --stats stats -- ./bursts & run=$!; await grep -q tick_until p.txt.partial; "
		"stopped=\"$(workers $run unwind) $(workers $run symbolize)\"; kill -STOP $stopped; touch flood; "
		"await test -e flooded; await_passes $run; kill -CONT $stopped || true; "
		"await grep -q tick_in_library p.txt.partial; touch stop; wait $run");
	cr_expect_eq(stat_of(".samples + .filtered + .lost.ring + .lost.kernel + .lost.queue"), calls);
	cr_expect_gt(stat_of(".stack_ends.shed"), 0);
	cr_expect_gt(stat_of(".lost.queue"), 0);
	cr_expect_eq(stat_of(".lost.sideband"), 0);
	cr_expect_eq(stat_of(".stack_ends.root + .stack_ends.shed"), stat_of(".samples"));
	cr_expect_gt(folded_count(scratch_read("p.folded", NULL),
				  "^bursts;_start;.*;main;tick_in_library;tick_until;"),
		     0);
}

Test(stress, workers_killed_with_work_in_hand_change_no_byte_of_the_output)
{
	make_raw_stream(1200);
	run_ok("unspool convert -i raw -o a.unspool -o a.txt && split -n 3 raw part-");
	run_ok(SCRIPT
	       "mkfifo feed; unspool convert -i feed -j 2 -o b.unspool -o b.txt --stats stats & run=$!; "
	       "exec 3> feed; cat part-aa >&3; await test -s b.txt.partial; "
	       "victims=\"$(workers $run unwind) $(workers $run symbolize)\"; kill -STOP $victims; "
	       "cat part-ab >&3; kill -KILL $victims; cat part-ac >&3; exec 3>&-; wait $run");
	run_ok("cmp a.unspool b.unspool && cmp a.txt b.txt");
	cr_expect_geq(stat_of("[.processes[].restarts] | add"), 2);
}

// Returns what the run printed. Its status is in the file "status".
static const char *kill_during_recording(const char *victim)
{
	require_perf_events();
	build_truth();
	struct outcome outcome = run(
		SCRIPT
		"unspool record -o p.txt -o p.unspool -- ./truth chain 100 & run=$!; "
		"await grep -q spin p.txt.partial; await test -s p.unspool.partial; "
		"app=$(pgrep -P $(stage $run capture) -x truth); ours=$(descendants $run | grep -vx $app); "
		"kill -KILL %s; status_of $run; await all_gone $ours; "
		"[[ $(ps -o state= -p $app) != [Tt]* ]]; all_gone $app || kill -KILL $app",
		victim);
	cr_assert_eq(outcome.status, 0, "%s", outcome.err);
	return outcome.err;
}

static void expect_valid_outputs(int convert_status)
{
	struct outcome outcome = run("unspool convert -i p.unspool");
	cr_expect_eq(outcome.status, convert_status, "status %d: %s", outcome.status, outcome.err);
	cr_expect_gt(folded_count(outcome.out, ";main;outer;middle;inner;spin"), 0);
	cr_expect_str_eq(run_ok("ls p.*"), "p.txt\np.unspool\n");
}

static void expect_failure_with_valid_outputs(const char *stage)
{
	expect_contains(kill_during_recording(text_of("$(stage $run %s)", stage)),
			text_of("unspool-%s died", stage));
	cr_expect_str_eq(scratch_read("status", NULL), "1\n");
	expect_valid_outputs(1);
}

Test(stress, a_killed_capture_ends_the_run_with_valid_outputs)
{
	expect_failure_with_valid_outputs("capture");
}

Test(stress, a_killed_unwind_head_ends_the_run_with_valid_outputs)
{
	expect_failure_with_valid_outputs("unwind");
}

Test(stress, a_killed_symbolize_head_ends_the_run_with_valid_outputs)
{
	expect_failure_with_valid_outputs("symbolize");
}

Test(stress, a_stopped_stage_does_not_outlast_a_killed_one)
{
	kill_during_recording("$(kill -STOP $(stage $run symbolize); stage $run unwind)");
	expect_valid_outputs(1);
}

Test(stress, a_killed_driver_leaves_complete_outputs_and_no_process)
{
	kill_during_recording("$run");
	expect_valid_outputs(0);
}

Test(stress, a_killed_mux_ends_the_run_and_leaves_a_partial_file_that_converts)
{
	expect_contains(kill_during_recording("$(stage $run mux)"), "unspool-mux died");
	cr_expect_str_eq(scratch_read("status", NULL), "1\n");
	cr_expect_eq(run("unspool convert -i p.unspool.partial").status, 3);
}

Test(stress, a_cap_that_nothing_can_meet_stops_the_run_with_an_output_that_records_why)
{
	make_raw_stream(300);
	struct outcome outcome = run("unspool convert -i raw --max-memory 64K -o p.unspool");
	cr_expect_eq(outcome.status, 1);
	expect_contains(outcome.err, "memory cap");
	expect_contains(run("unspool convert -i p.unspool").err, "memory cap");
	expect_lacks(outcome.err, "none lost");
	expect_lacks(outcome.err, "--max-queued");
	run_ok("echo older > p.unspool; ! unspool convert -i raw --max-memory 64K -o p.unspool");
	expect_text(scratch_read("p.unspool", NULL), "older\n");
	expect_contains(run("unspool convert -i p.unspool.partial").err, "memory cap");
}

// Once the unwind head has opened two later programs in turn, capture has made a whole pass after the calls.
Test(stress, samples_on_their_way_when_a_stage_dies_are_counted)
{
	require_root_profiling();
	run_ok("echo 'int main(void) { for (int i = 0; i < 500; i++) getppid(); }' | gcc -include unistd.h -xc - -o calls; "
	       "for name in ready first second; do echo 'int main(void) {}' | gcc -xc - -o $name; done; mkfifo next");
	struct outcome outcome = run(
		SCRIPT
		"unspool record -e syscalls:sys_enter_getppid --filter 'comm == \"calls\"' -o p.unspool --stats stats -- "
		"sh -c 'while read -r program; do ./$program; done < next' & run=$!; "
		"holds() { ls -l /proc/$(stage $run unwind)/fd | grep \"/$1\"; }; "
		"exec 3> next; echo ready >&3; await holds ready; await test -s p.unspool.partial; "
		"head=$(stage $run symbolize); kill -STOP $head; "
		"for program in calls first second; do echo $program >&3; await holds $program; done; "
		"kill -KILL $head; status_of $run");
	cr_assert_eq(outcome.status, 0, "%s", outcome.err);
	cr_expect_eq(stat_of(".samples"), 0);
	cr_expect_eq(stat_of(".lost.queue"), 500);
	expect_contains(outcome.err, "0 samples, 500 lost when the run stopped\n");
}

Test(stress, a_full_disk_is_one_clear_error)
{
	make_raw_stream(300);
	struct outcome outcome = run("unspool convert -q -i raw -f script -o /dev/full");
	cr_expect_eq(outcome.status, 1);
	cr_expect_str_eq(outcome.err, "unspool: cannot write /dev/full: No space left on device\n");
	cr_expect_str_eq(run("unspool-unwind -i raw -o /dev/full").err, outcome.err);
}

Test(stress, queued_stacks_would_stay_out_of_a_core_file)
{
	make_raw_stream(400);
	const char *flags = run_ok(
		SCRIPT "mkfifo feed; unspool-unwind -i feed -o out & run=$!; exec 3> feed; cat raw >&3; "
		       "await pgrep -P $run; "
		       "awk '/unspool-queue/ { queue = 1 } /^VmFlags/ && queue { print; queue = 0 }' "
		       "/proc/$run/smaps; exec 3>&-; wait $run");
	cr_expect_eq(count_lines(flags), 1);
	expect_contains(flags, " dd");
}

// A worker that is waited for until it counts as hung is reported as such.
Test(stress, stopped_workers_do_not_delay_the_end_after_the_driver_is_killed)
{
	require_perf_events();
	build_truth();
	run_ok(SCRIPT
	       "unspool record -v -j 1 -o p.txt -- ./truth chain 100 2> log & run=$!; "
	       "await grep -q spin p.txt.partial; app=$(pgrep -P $(stage $run capture) -x truth); "
	       "ours=$(descendants $run | grep -vx $app); kill -STOP $(workers $run unwind) $(workers $run symbolize); "
	       "kill -KILL $run; await all_gone $ours; all_gone $app || kill -KILL $app");
	expect_lacks(scratch_read("log", NULL), "Hung");
	expect_text(run_ok("ls p.*"), "p.txt\n");
}

Test(stress, a_killed_stage_ends_a_conversion_whose_input_has_not_begun)
{
	run_ok(SCRIPT "mkfifo feed; unspool convert -i feed -o p.txt 2> log & run=$!; exec 3> feed; "
		      "await stage $run symbolize; kill -KILL $(stage $run symbolize); status_of $run");
	expect_text(scratch_read("status", NULL), "1\n");
	expect_contains(scratch_read("log", NULL), "unspool-symbolize died");
}

Test(stress, the_file_format_is_streamed_from_a_compressed_file_and_capped_from_a_pipe)
{
	SCOPED_SYNTH struct synth s = synth_start(STREAM_FOREIGN);
	synth_event(&s, "cpu-clock", PERF_SAMPLE_RAW);
	static const uint8_t payload[60004];
	for (int i = 0; i < 600; i++) {
		synth_sample(&s, .pid = 1, .raw = payload, .raw_size = sizeof(payload));
		synth_round(&s);
	}
	synth_save_file(&s, "big");
	run_ok("zstd -1 big && unspool-unwind -i big.zst --max-memory 64M | cmp - <(unspool-unwind -i big)");
	struct outcome piped = run("cat big | unspool-unwind --max-memory 64M -o out");
	cr_expect_eq(piped.status, 1);
	expect_contains(piped.err, "larger than the limit of 32.0 MB");
}

Test(stress, an_input_that_shrinks_while_it_is_read_is_named)
{
	SCOPED_SYNTH struct synth s = synth_start(STREAM_FOREIGN);
	synth_event(&s, "cpu-clock", 0);
	for (int i = 0; i < 100000; i++) // More than a pipe holds.
		synth_sample(&s, .pid = 1);
	synth_save_file(&s, "in");
	struct outcome outcome = run("unspool-unwind -i in | { head -c 1; : > in; cat; } > /dev/null");
	cr_expect_eq(outcome.status, 1);
	expect_text(outcome.err, "unspool: in shrank or became unreadable while it was being read\n");
}

Test(stress, a_worker_bears_our_name_from_its_first_instruction)
{
	make_raw_stream(10);
	run_ok("gcc -shared -fPIC $SOURCE/tests/fixtures/first_name.c -o preload.so");
	expect_text(run("ASAN_OPTIONS=verify_asan_link_order=0 LD_PRELOAD=$PWD/preload.so "
			"unspool-unwind -q -j 1 -i raw -o out")
			    .err,
		    "unspool-unwind\nunspool-unwind\n");
}

Test(stress, workers_still_start_once_their_program_has_been_removed)
{
	make_raw_stream(10);
	run_ok("cp $(command -v unspool-unwind) .; mkfifo feed; ./unspool-unwind -i feed -o a & "
	       "{ rm unspool-unwind; cat raw; } > feed; wait $! && unspool-unwind -i raw -o b && cmp a b");
}
