#include "common/base/output_file.h"

#include "common/base/error.h"
#include "tests/support/shell.h"

static void write_new_text(struct output_file *file, const char *name)
{
	struct error err;
	cr_assert(output_file_open(file, scratch_path(name), false, 0644, &err), "%s", err.message);
	output_file_write(file, "new", 3);
	cr_assert(output_file_flush(file, &err));
}

Test(output_file, an_older_file_stands_until_the_commit)
{
	run_ok("printf old > target; ln -s target out");
	struct output_file file;
	struct error err;
	write_new_text(&file, "out");
	cr_expect_str_eq(scratch_read("out", NULL), "old");
	cr_expect(output_file_commit(&file, &err));
	output_file_deinit(&file);
	cr_expect_str_eq(run_ok("cat target; readlink out; ls"), "newtarget\nout\ntarget\n");
}

Test(output_file, an_abandoned_file_leaves_nothing_and_a_salvaged_one_spares_the_older)
{
	run_ok("printf old > out");
	struct output_file file;
	struct error err;
	write_new_text(&file, "out");
	output_file_deinit(&file);
	cr_expect_str_eq(run_ok("ls"), "out\n");
	write_new_text(&file, "out");
	cr_expect(output_file_salvage(&file, &err));
	output_file_deinit(&file);
	cr_expect_str_eq(run_ok("cat out out.partial"), "oldnew");
}

Test(output_file, an_earlier_runs_partial_file_goes_only_when_a_new_file_is_whole)
{
	run_ok("printf saved > out.partial");
	struct output_file file;
	struct error err;
	write_new_text(&file, "out");
	output_file_deinit(&file);
	expect_text(run_ok("grep . *; ls"), "saved\nout.partial\n");
	write_new_text(&file, "out");
	cr_expect(output_file_salvage(&file, &err));
	output_file_deinit(&file);
	expect_text(run_ok("grep . *"), "out:new\nout.partial.old:saved\n");
	run_ok("mv out.partial.old out.partial");
	write_new_text(&file, "out");
	cr_expect(output_file_commit(&file, &err));
	output_file_deinit(&file);
	expect_text(run_ok("ls"), "out\n");
}

Test(output_file, two_writers_cannot_share_a_name)
{
	struct output_file first, second;
	struct error err;
	write_new_text(&first, "out");
	cr_assert_not(output_file_open(&second, scratch_path("out"), false, 0644, &err));
	expect_contains(err.message, "another output is writing it");
	cr_expect(output_file_commit(&first, &err));
	output_file_deinit(&first);
}
