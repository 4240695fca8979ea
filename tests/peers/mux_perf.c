// The perf and script formats against the real perf.
#include "tests/support/shell.h"

#define PERF_RECORD "perf record -q -N --no-bpf-event -o in.data"

static void build_truth_with_frame_pointers(void)
{
	require_command("perf");
	require_root_profiling();
	run_ok("cc -O2 -g -fno-omit-frame-pointer -pthread \"$SOURCE/tests/fixtures/truth.c\" -o truth");
}

static void record_with_perf(const char *options, const char *mode)
{
	build_truth_with_frame_pointers();
	run_ok(PERF_RECORD " %s -- ./truth %s", options, mode);
}

// Attaches after the exec, since a switch inside one has an address of the old image, which only perf prints.
static void record_switches_with_perf(const char *options)
{
	build_truth_with_frame_pointers();
	run_ok("./truth sleep 60 & trap \"kill $!\" EXIT\n"
	       "until [ /proc/$!/exe -ef truth ] && grep -q libc /proc/$!/maps; do sleep 0.01; done\n" PERF_RECORD
	       " %s -p $! -- sleep 0.2",
	       options);
}

static void convert(const char *outputs)
{
	run_ok("unspool-unwind -i in.data | unspool-symbolize | unspool-mux -q %s", outputs);
}

static void expect_same_text(const char *ours, const char *perfs)
{
	struct outcome difference =
		run("%s > ours && %s > perfs && [ -s ours ] && diff ours perfs | head", ours, perfs);
	cr_expect_eq(difference.status, 0, "%s%s", difference.out, difference.err);
}

// Elsewhere aliases, and code without a symbol, make the name a matter of taste.
#define WITHOUT_FOREIGN_NAMES " | sed -E '/ (spin|main|nap)\\+/! s/ [^ ]+ \\(/ (/'"

Test(mux_perf, script_prints_samples_without_stacks_as_perf_does)
{
	record_with_perf("-e cpu-clock -e page-faults/period=5/ --sample-cpu", "chain 0.1");
	convert("-o out.txt");
	expect_same_text("cat out.txt" WITHOUT_FOREIGN_NAMES, "perf script -i in.data" WITHOUT_FOREIGN_NAMES);
}

Test(mux_perf, script_prints_tracepoint_fields_and_frames_as_perf_does)
{
	record_switches_with_perf("-e sched:sched_switch -g");
	convert("-o out.txt");
	expect_same_text("grep -v '(inlined)' out.txt" WITHOUT_FOREIGN_NAMES,
			 "perf script -i in.data --no-inline" WITHOUT_FOREIGN_NAMES);
}

Test(mux_perf, script_prints_the_deltas_of_a_group_as_perf_does)
{
	record_with_perf("-e '{cpu-clock,page-faults}:S' -g", "faults");
	convert("-o out.txt");
	expect_same_text("grep ^truth out.txt", "perf script -i in.data | grep ^truth");
}

Test(mux_perf, perf_reads_back_what_it_recorded_from_a_file_and_from_a_pipe)
{
	record_switches_with_perf(
		"-g -c 1 -e '{sched:sched_switch,cpu-clock/period=1000000/,page-faults}:S'");
	convert("-o out.data -f perf -o - > out.pipe");
	expect_same_text("perf script --no-inline -i out.data", "perf script --no-inline -i in.data");
	const char *script = "perf script --no-inline -F comm,tid,time,period,event,ip,sym";
	expect_same_text(text_of("cat out.pipe | %s -i -", script), text_of("%s -i in.data", script));
	expect_same_text("perf report --no-inline --stdio -i out.data | grep -v Tip:",
			 "perf report --no-inline --stdio -i in.data | grep -v Tip:");
}

Test(mux_perf, perf_names_the_unwound_chain_in_every_rotated_file)
{
	record_with_perf("-e cpu-clock -F 999 --call-graph dwarf", "chain 0.4");
	convert("--rotate 150ms -o p.data -o p.txt");
	const char *own_frames = "sed -n 's|^\t *\\(.*/truth)\\)$|\\1|p'";
	expect_same_text(text_of("%s p_0001.txt", own_frames),
			 text_of("perf script -i p_0001.data --no-inline | %s", own_frames));
	expect_contains(run_ok("perf report -i p_0001.data --stdio --no-inline -g folded"),
			"main;outer;inner;spin");
	expect_contains(run_ok("perf buildid-list -i p_0001.data"), "/truth\n");
}
