#include "tests/pipeline/pipeline.h"

// These files must never be made anew: they stand for what users have saved.
Test(released, raw_and_unwound_streams_of_version_1_are_still_read_whole)
{
	const char *const kinds[] = { "raw", "unwound" };
	for (size_t i = 0; i < 2; i++) {
		cr_expect_str_eq(
			run_ok("base64 -d $SOURCE/tests/fixtures/version-1/synthetic.%s.base64 | unspool convert -i - --stats stats",
			       kinds[i]),
			"app;[incomplete:no_module];app+0x1234 1\napp;[incomplete:shed];app+0x1300 1\n");
		cr_expect_eq(run_number("jq .lost.queue stats"), 5);
	}
}

// The archive holds real recordings of app.c, the program's file, and the text that the release made of each.
Test(released, recordings_of_version_1_give_the_text_that_they_gave_then)
{
	const char *const files[] = { "cpu.unspool", "off-cpu.unspool", "group.unspool", "config.unspool",
				      "cpu.raw",     "cpu.unwound",     "cpu.symbolized" };
	run_ok("tar -xf $SOURCE/tests/fixtures/version-1/saved.tar.xz");
	for (size_t i = 0; i < sizeof(files) / sizeof(*files); i++) {
		run_ok("unspool convert -i %s --symfs root -o now.folded -o now.txt", files[i]);
		expect_text(scratch_read("now.folded", NULL),
			    scratch_read(text_of("%s.folded", files[i]), NULL));
		expect_text(scratch_read("now.txt", NULL), scratch_read(text_of("%s.txt", files[i]), NULL));
	}
}

// Expects the command to succeed with the output of the plain one, and to print this warning once.
static void expect_warning(const char *command, const char *plain, const char *warning)
{
	struct outcome outcome = run("%s", command);
	cr_expect_eq(outcome.status, 0, "%s: %s", command, outcome.err);
	expect_text(outcome.out, run_ok("%s", plain));
	const char *first = strstr(outcome.err, warning);
	cr_expect(first && !strstr(first + 1, warning), "%s: %s", command, outcome.err);
}

Test(released, kallsyms_that_is_no_regular_file_is_only_a_warning)
{
	make_raw_stream(10);
	const char *warning = "so kernel frames get no names: it is not a regular file";
	expect_warning("unspool convert -i raw --kallsyms <(true)", "unspool convert -i raw", warning);
	expect_warning("unspool report raw --kallsyms /dev/null", "unspool report raw", warning);
}

Test(released, a_stage_reads_the_last_of_several_inputs_and_says_so)
{
	make_raw_stream(10);
	run_ok("unspool convert -i raw -o in.unspool");
	const char *warning = "only the last input that is named, so not other";
	expect_warning("unspool-mux -i other -i in.unspool", "unspool-mux -i in.unspool", warning);
	expect_warning("unspool-report -i in.unspool --diff other --diff in.unspool",
		       "unspool-report -i in.unspool --diff in.unspool", warning);
}
