#include "tests/pipeline/pipeline.h"
#include "tests/support/silent_server.h"
#include "tests/support/synth.h"

#define ALL_FORMATS(name)                                                                   \
	" -o " name ".folded -o " name ".txt -o " name ".unspool -o " name ".data -o " name \
	".pftrace -o " name ".pb.gz -o " name ".html"

static void expect_same_outputs(void)
{
	run_ok("for format in folded txt unspool data pftrace pb.gz html; do cmp a.$format b.$format || exit; done");
}

Test(convert, every_format_has_the_same_bytes_at_any_worker_count_and_with_state_clearing)
{
	make_raw_stream(1200);
	run_ok("unspool convert -i raw -j 1 --symbolizers 1" ALL_FORMATS("a"));
	run_ok("unspool convert -i raw -j 2" ALL_FORMATS("b"));
	expect_same_outputs();
	run_ok("cat raw | unspool convert -i - -j 8 --symbolizers 8 --stats stats" ALL_FORMATS("b"));
	expect_same_outputs();
	cr_expect_eq(stat_of(".stack_ends.root"), 1200);
	cr_expect_eq(stat_of(".state_clears"), 0);
	run_ok("unspool convert -i raw --clear-state-every 100ms --stats stats" ALL_FORMATS("b"));
	expect_same_outputs();
	cr_expect_gt(stat_of(".state_clears"), 0);
}

Test(convert, a_shell_pipeline_a_compressed_stream_and_a_saved_profile_give_the_same_outputs)
{
	make_raw_stream(300);
	run_ok("unspool convert -i raw" ALL_FORMATS("a"));
	run_ok("unspool-unwind < raw | unspool-symbolize | unspool-mux" ALL_FORMATS("b"));
	expect_same_outputs();
	run_ok("zstd raw && unspool convert -i raw.zst" ALL_FORMATS("b"));
	expect_same_outputs();
	run_ok("rm self_sample && unspool convert -i a.unspool" ALL_FORMATS("b"));
	expect_same_outputs();
}

Test(convert, one_hot_thread_spreads_over_the_workers)
{
	make_raw_stream(1200);
	run_ok("unspool convert -i raw -j 3 -o a.folded --stats stats");
	cr_expect_eq(stat_of("[.processes[] | select(.role == \"unwind-worker\")] | length"), 3);
}

Test(convert, a_stream_that_is_cut_short_gives_its_whole_samples_and_status_3)
{
	make_raw_stream(100);
	struct outcome outcome = run("head -c -100 raw > cut; unspool convert -i cut -o a.folded");
	cr_expect_eq(outcome.status, 3);
	expect_contains(outcome.err, "byte ");
	cr_expect_eq(folded_count(scratch_read("a.folded", NULL), ""), 99);
}

Test(convert, a_stage_given_the_wrong_stream_names_the_one_that_is_missing)
{
	make_raw_stream(10);
	expect_contains(run("unspool-symbolize < raw > out").err, "unspool-unwind");
	expect_contains(run("unspool-unwind < raw | unspool-mux").err, "unspool-symbolize");
}

Test(convert, a_reader_that_has_seen_enough_ends_everything_quietly)
{
	make_raw_stream(1200);
	struct outcome outcome = run("unspool convert -q -i raw -f script | head -n 1 && "
				     "unspool-unwind -i raw | head -c 1 > /dev/null");
	cr_expect_eq(outcome.status, 0);
	cr_expect_eq(count_lines(outcome.out), 1);
	cr_expect_str_eq(outcome.err, "");
}

Test(convert, results_flow_while_the_producer_still_runs)
{
	make_raw_stream(400);
	run_ok(SCRIPT "{ cat raw; await grep -q main out.txt; } | unspool convert -i - -f script > out.txt");
}

// perf loses samples while its pipe is full.
Test(convert, a_pipe_from_perf_is_live_and_waits_for_no_download_while_a_file_does)
{
	run_ok("echo 'int main(void) {}' | gcc -s -Wl,--build-id -xc - -o app");
	SCOPED_SYNTH struct synth s = synth_start(STREAM_FOREIGN);
	synth_event(&s, "cpu-clock", 0);
	synth_exec(&s, 1, "app");
	synth_mmap_by_build_id(&s, 1, scratch_path("app"), 0x400000);
	synth_sample(&s, .pid = 1, .ip = 0x401040);
	synth_save_pipe(&s, "in");
	SCOPED_FD int server = open_silent_server();
	const char *url = getenv("DEBUGINFOD_URLS"); // Commands do not inherit it.
	expect_contains(run("DEBUGINFOD_URLS=%s DEBUGINFOD_TIMEOUT=1 unspool convert -i in", url).err,
			"DEBUGINFOD_TIMEOUT allows more time");
	expect_contains(
		run("cat in | DEBUGINFOD_URLS=%s DEBUGINFOD_TIMEOUT=100 unspool convert -i -", url).err,
		"a live recording cannot wait");
}

Test(convert, a_closed_standard_descriptor_fails_as_such_and_is_not_taken_for_another_file)
{
	make_raw_stream(10);
	const char *const writers[] = { "unspool convert -q", "unspool-unwind" };
	for (size_t i = 0; i < sizeof(writers) / sizeof(*writers); i++) {
		struct outcome outcome = run("%s -i raw >&-", writers[i]);
		cr_expect_eq(outcome.status, 1);
		expect_text(outcome.err, "unspool: cannot write standard output: Bad file descriptor\n");
	}
	expect_contains(run("unspool convert -i - <&-").err, "Bad file descriptor");
	run_ok("unspool convert -i raw -o a.txt && unspool convert -v -i raw -o b.txt <&- >&- 2>&- && cmp a.txt b.txt");
}

Test(convert, says_that_naming_options_do_nothing_to_a_named_profile)
{
	make_raw_stream(10);
	run_ok("unspool convert -i raw -o a.unspool");
	expect_contains(run("unspool convert -i a.unspool --no-inline").err, "has its names already");
	expect_lacks(run("unspool convert -i raw --no-inline").err, "has its names already");
}
