// Which outputs are written, and what is left when something goes wrong.
#include "tests/mux/streams.h"
#include "tests/support/shell.h"
#include "tests/support/stacks.h"

static const char small_folded[] = "app;main;read 1\napp;main;work;step 3\n";

Test(outputs, standard_output_is_folded_by_default)
{
	save_small_stream();
	cr_expect_str_eq(run_ok("cat in | unspool-mux"), small_folded);
}

Test(outputs, among_several_the_extension_decides_and_the_option_serves_the_rest)
{
	save_small_stream();
	const char *printed = run_ok("unspool-mux -i in -o a.folded -o b.txt -o c.out -o - -f script");
	cr_expect_str_eq(scratch_read("a.folded", NULL), small_folded);
	expect_contains(printed, "cpu-clock: \n");
	cr_expect_str_eq(scratch_read("b.txt", NULL), printed);
	cr_expect_str_eq(scratch_read("c.out", NULL), printed);
	cr_expect_str_eq(run_ok("unspool-mux -i in -o lone.txt -f folded; cat lone.txt"), small_folded);
}

Test(outputs, a_mistake_gets_one_line_and_leaves_no_file)
{
	save_small_stream();
	const struct {
		const char *arguments;
		int status;
		const char *cause;
	} mistakes[] = {
		{ "-o a.svg", 2, "cannot tell a format from the name a.svg" },
		{ "-f scirpt", 2, "did you mean script?" },
		{ "-o a.txt -f html", 2, "-f html applies to no output" },
		{ "-o - -o -", 2, "only one output" },
		{ "-o old.folded", 1, "another output is writing it" },
		{ "-o nowhere/a.txt", 1, "cannot write nowhere/a.txt: No such file" },
		{ "--stats nowhere/s.json", 1, "cannot write nowhere/s.json" },
		{ "--rotate 1s -o a.txt --on-rotate ' '", 2, "the --on-rotate command is empty" },
		{ "--event cycles", 2, "no event is named 'cycles'; the recording has cpu-clock" },
		{ "--keep 2", 2, "--keep needs --rotate" },
		{ "--rotate 1s -o -", 2, "cannot rotate standard output" },
		{ "--rotate 1s -f script -o /dev/fd/3 3>>old.folded", 2, "cannot rotate /dev/fd/3" },
		{ "--stats s.json -i absent", 1, "absent: No such file" },
		{ "--stats ./in", 2, "./in is the input" },
	};
	run_ok("echo older > old.folded");
	for (size_t i = 0; i < COUNT_OF(mistakes); i++) {
		const char *input = strstr(mistakes[i].arguments, "-i ") ? "" : "-i in";
		struct outcome mux = run("unspool-mux %s -o old.folded %s", input, mistakes[i].arguments);
		cr_expect_eq(mux.status, mistakes[i].status, "%s", mistakes[i].arguments);
		expect_contains(mux.err, mistakes[i].cause);
		cr_expect_eq(count_lines(mux.err), 1);
		cr_expect_str_eq(run_ok("ls; cat old.folded"), "in\nold.folded\nolder\n");
	}
}

Test(outputs, a_partial_file_is_not_destroyed_by_converting_it_to_its_own_name)
{
	save_small_stream();
	struct outcome mux = run("cp in a.unspool.partial; unspool-mux -o a.unspool < a.unspool.partial");
	cr_expect_eq(mux.status, 2);
	run_ok("cmp in a.unspool.partial");
	mux = run("cp in a.unspool.partial.old; unspool-mux -i a.unspool.partial.old -o a.unspool");
	cr_expect_eq(mux.status, 2);
	run_ok("cmp in a.unspool.partial.old");
}

Test(outputs, an_unwritable_output_fails_before_the_input_is_read)
{
	struct outcome mux = run("mkfifo silent; unspool-mux -i silent -o nowhere/a.folded");
	cr_expect_str_eq(mux.err, "unspool: cannot write nowhere/a.folded: No such file or directory\n");
}

Test(outputs, a_stream_that_is_not_symbolized_names_the_missing_stage)
{
	save_small_stream();
	struct outcome mux = run("unspool-mux -q -i in -f perf | unspool-mux");
	cr_expect_eq(mux.status, 2);
	expect_contains(mux.err, "pass it through unspool-symbolize first");
}

Test(outputs, a_closed_pipe_ends_the_run_quietly_unless_other_outputs_remain)
{
	save_long_stream(5);
	struct outcome alone = run("unspool-mux -i in -f script | head -1 | wc -l");
	cr_expect_eq(alone.status, 0);
	cr_expect_str_eq(alone.err, "");
	run_ok("unspool-mux -i in -f script -o - -o all.folded | head -1");
	cr_expect_eq(folded_count(scratch_read("all.folded", NULL), "main"), 5000);
}

Test(outputs, results_flow_and_a_closed_pipe_is_noticed_while_the_producer_is_silent)
{
	save_small_stream();
	const char *first = run_ok("mkfifo pipe; exec 3<> pipe; head -c -8 in >&3\n"
				   "unspool-mux -i pipe -f script 3>&- | head -1");
	cr_expect_str_eq(first, "app    10 [000]     1.000000:    1000000 cpu-clock: \n");
}

Test(outputs, a_full_disk_is_one_error_and_costs_no_older_file)
{
	save_long_stream(2);
	const char *formats[] = { "script", "folded" }; // One fails on the way, the other at the end.
	for (size_t i = 0; i < COUNT_OF(formats); i++) {
		struct outcome mux = run("unspool-mux -i in -f %s -o /dev/full", formats[i]);
		cr_expect_eq(mux.status, 1);
		cr_expect_str_eq(mux.err, "unspool: cannot write /dev/full: No space left on device\n");
	}
	cr_expect_eq(run("echo older > a.txt; ulimit -f 16; unspool-mux -i in -o a.txt").status, 1);
	cr_expect_str_eq(scratch_read("a.txt", NULL), "older\n");
}

static struct outcome run_with_ending(Unspool__End__Outcome outcome)
{
	struct stacks *stacks = stacks_create();
	stacks_add(stacks, (struct stack_sample){ FRAMES("main"), .tid = 1 });
	stacks_save_ending(stacks, "in", outcome, "the reason");
	return run("echo older > a.folded; cat in | unspool-mux -q -o a.folded");
}

Test(outputs, damaged_input_is_written_with_a_warning_and_status_3)
{
	struct outcome mux = run_with_ending(UNSPOOL__END__OUTCOME__DAMAGED_INPUT);
	cr_expect_eq(mux.status, 3);
	cr_expect_str_eq(mux.err, "unspool: warning: the reason; what could be read is written\n");
	cr_expect_str_eq(scratch_read("a.folded", NULL), ":1;main 1\n");
}

Test(outputs, a_run_stopped_by_the_memory_cap_is_written_beside_the_older_file_and_fails)
{
	struct outcome mux = run_with_ending(UNSPOOL__END__OUTCOME__MEMORY_CAP);
	cr_expect_eq(mux.status, 1);
	expect_contains(mux.err, "a.folded.partial\nunspool: the reason\n");
	cr_expect_str_eq(run_ok("cat a.folded a.folded.partial"), "older\n:1;main 1\n");
}

Test(outputs, a_failed_stage_spares_the_older_file)
{
	struct outcome mux = run_with_ending(UNSPOOL__END__OUTCOME__STAGE_FAILED);
	cr_expect_eq(mux.status, 1);
	expect_contains(mux.err, "unspool: the reason\n");
	cr_expect_str_eq(run_ok("cat a.folded a.folded.partial"), "older\n:1;main 1\n");
}

Test(outputs, a_pipe_that_just_stops_spares_the_older_file)
{
	save_small_stream();
	struct outcome mux = run("echo older > a.folded; head -c -8 in | unspool-mux -o a.folded");
	cr_expect_eq(mux.status, 3);
	expect_contains(mux.err, "at byte ");
	cr_expect_str_eq(scratch_read("a.folded", NULL), "older\n");
	cr_expect_str_eq(scratch_read("a.folded.partial", NULL), small_folded);
}

Test(outputs, at_its_own_memory_cap_mux_closes_a_valid_file_that_records_why)
{
	save_long_stream(5);
	struct outcome mux = run("unspool-mux -i in -o a.unspool --max-memory 1K --stats s.json");
	cr_expect_eq(mux.status, 1);
	struct outcome reread = run("unspool-mux -i a.unspool");
	expect_contains(reread.err, "stopped at the memory cap of 1.0 KB");
	cr_expect_eq(folded_count(reread.out, "main"), run_number("jq .samples s.json"));
	cr_expect_str_eq(run_ok("jq -r .outcome s.json"), "memory_cap\n");
}

Test(outputs, a_second_interrupt_closes_the_outputs)
{
	save_small_stream();
	struct outcome mux = run("mkfifo pipe; exec 3<> pipe; head -c -8 in >&3\n"
				 "unspool-mux -q -i pipe -o a.folded -o a.txt 3>&- & mux=$!\n"
				 "until grep -qs read a.txt.partial; do sleep 0.01; done\n"
				 "while kill -INT $mux 2> /dev/null; do sleep 0.01; done; wait $mux");
	cr_expect_eq(mux.status, 1);
	cr_expect_str_eq(mux.err, "unspool: interrupted before the end of the input\n");
	cr_expect_str_eq(scratch_read("a.folded", NULL), small_folded);
}

Test(outputs, the_samples_of_other_events_count_as_filtered_also_when_read_back)
{
	save_varied_stream();
	run_ok("unspool-mux -i in --event off-cpu -o a.unspool --stats 1.json; unspool-mux -i a.unspool --stats 2.json");
	cr_expect_str_eq(run_ok("jq -c '[.samples, .filtered]' 1.json 2.json"), "[1,3]\n[1,3]\n");
}

Test(outputs, every_format_that_is_shown_replaces_control_characters_in_names)
{
	struct stacks *stacks = stacks_create();
	stacks_thread(stacks, 1, 1, "th\x1b[2Jread");
	stacks_add(stacks, (struct stack_sample){ FRAMES("a\n\x7f\xc2\x9b\xe2\x80\xa8z"), .tid = 1 });
	stacks_save(stacks, "in");
	static const char *const formats[] = { "folded", "script", "perfetto", "pprof", "html" };
	for (size_t i = 0; i < COUNT_OF(formats); i++) {
		const char *names = run_ok(
			"unspool-mux -i in -f %s | gzip -dcf | grep -aoE 'th_.2Jread|a____z' | sort -u",
			formats[i]);
		cr_expect_str_eq(names, "a____z\nth_[2Jread\n", "%s has %s", formats[i], names);
	}
}
