// perf reads what the codec writes, and the reader takes each form that perf writes.
#include "tests/support/shell.h"
#include "tests/support/synth.h"

// Returns what perf script prints, which must be the same for the pipe and the file.
static const char *script_of(const struct synth *synth, const char *fields)
{
	require_command("perf");
	synth_save_pipe(synth, "pipe");
	synth_save_file(synth, "file");
	struct outcome file = run("perf script -i file -F %s", fields),
		       pipe = run("cat pipe | perf script -i - -F %s", fields);
	cr_expect(!file.status && !pipe.status, "%s%s", file.err, pipe.err);
	cr_expect_str_eq(file.out, pipe.out);
	for (int is_file = 0; is_file < 2; is_file++) {
		const char *report = run_ok("%s --stdio 2>&1",
					    is_file ? "perf report -i file" : "cat pipe | perf report -i -");
		expect_contains(report, synth->recording.events.items[0].name);
		expect_lacks(report, "Reserved bits");
	}
	return file.out;
}

Test(perf_formats, perf_prints_our_names_and_ignores_our_additions)
{
	SCOPED_SYNTH struct synth synth = synth_start(STREAM_UNWOUND);
	attr_set_flag(&synth_event(&synth, "first-name", 0)->attr, ATTR_DEFER_CALLCHAIN, true);
	synth_event(&synth, "second-name", 0)->leader = 0;
	for (uint64_t id = 1000; id < 21000; id++)
		recording_add_id(&synth.recording, 0, id);
	recording_describe_this_machine(&synth.recording);
	recording_set_command_line(&synth.recording, (char *[]){ (char *)text_of("%100000s", "x"), NULL });
	synth_exec(&synth, 10, "app");
	synth_sample(&synth, .pid = 10, .tail = &(struct sample_tail){ .end = END_SHED });
	synth_sample(&synth, .event = 1, .pid = 10);
	const char *text = script_of(&synth, "comm,event");
	cr_expect_eq(count_lines(text), 2);
	expect_contains(text, "app  first-name:");
	expect_contains(text, "app second-name:");
}

Test(perf_formats, perf_survives_a_tracepoint_without_a_format)
{
	for (int has_other = 0; has_other < 2; has_other++) {
		SCOPED_SYNTH struct synth synth = synth_start(STREAM_UNWOUND);
		synth_event(&synth, "demo:bare", PERF_SAMPLE_RAW)->attr.type = PERF_TYPE_TRACEPOINT;
		const uint32_t bare[] = { 0, 10, 0 }, hit[] = { 7, 10, 42 };
		synth_sample(&synth, .pid = 10, .raw = bare, .raw_size = sizeof(bare));
		if (has_other) {
			synth_tracepoint(&synth, "demo:hit", 7,
					 "\tfield:int n;\toffset:8;\tsize:4;\tsigned:1;\n",
					 "\"n=%d\", REC->n");
			synth_sample(&synth, .event = 1, .pid = 10, .raw = hit, .raw_size = sizeof(hit));
		}
		const char *text = script_of(&synth, "trace:event,trace");
		expect_contains(text, "demo:bare:");
		expect_contains(text, has_other ? "demo:hit: n=42" : "\n");
	}
}

static void expect_perfs_sample_count(const char *recording, const char *how_to_convert)
{
	double samples = run_number("perf script -i %s -G -F event | wc -l", recording);
	cr_assert_gt(samples, 0);
	run_ok("%s -o out.folded --stats stats.json", how_to_convert);
	cr_expect_eq(run_number("jq .samples stats.json"), samples, "%s", how_to_convert);
}

Test(perf_formats, directories_and_compressed_recordings_give_the_samples_that_perf_finds)
{
	require_command("perf");
	require_perf_events();
	build_truth();
	const char *const options[] = { "-z", "--threads", "--threads -z" };
	for (size_t i = 0; i < COUNT_OF(options); i++) {
		run_ok("rm -rf in; perf record -q -N %s -e cpu-clock:u -F 2000 -o in -- ./truth chain 0.1 1",
		       options[i]);
		expect_perfs_sample_count("in", "unspool convert -i in");
	}
	run_ok("rm -rf in; perf record -q -N -e cpu-clock:u -F 2000 -o in -- ./truth chain 0.1");
	expect_perfs_sample_count("in", "gzip <in | unspool convert -i -");
}

Test(perf_formats, tracepoint_payloads_are_printed_as_perf_prints_them)
{
	require_command("perf");
	require_root_profiling();
	if (run("perf record -q -N -e 'sched:*' -e 'raw_syscalls:*' -e 'signal:*' -o in -- sh -c 'sleep 0.01; true'")
		    .status)
		skip_test("there are no tracepoints here");
	run_ok("perf script -i in -F event,trace | sed 's/^ *//; s/ *$//' >perf.txt; "
	       "unspool convert -i in -o out.txt; sed 's/ *$//' out.txt >ours.txt");
	cr_assert_gt(run_number("wc -l <perf.txt"), 20);
	cr_expect_str_eq(
		run_ok("while IFS= read -r line; do grep -qF -- \"$line\" ours.txt || echo \"$line\"; done <perf.txt"),
		"");
}
