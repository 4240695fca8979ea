#include "tests/support/stacks.h"
#include "tests/views/squeezed.h"

// `serve` has a sample of its own and three in `parse`, all at line 10 of the file, and one at line 50.
static void save_profile_of(const char *file)
{
	struct stacks *stacks = stacks_create();
	const struct stack_sample samples[] = {
		{ FRAMES("serve"), .tid = 1 },
		{ FRAMES("serve", "inline:parse"), .tid = 1, .repeat = 3 },
		{ FRAMES("lib:serve"), .tid = 1 },
	};
	stacks->source_file = file;
	for (size_t i = 0; i < COUNT_OF(samples); i++) {
		stacks->source_line = i < 2 ? 10 : 50;
		stacks_add(stacks, samples[i]);
	}
	stacks_save(stacks, "in");
}

Test(source, lines_have_self_and_total_and_some_context)
{
	run_ok("seq -f 'line %%g' 52 >app.c; touch -d yesterday app.c");
	save_profile_of(scratch_path("app.c"));
	expect_text(report_tables("in --source serve"),
		    text_of("cpu-clock: 5 samples, 5.00 ms\nserve: 40.0%% self, 100.0%% total\n\n%s\n"
			    "Self%% Self Total%% Total Line Source\n"
			    "6 line 6\n7 line 7\n8 line 8\n9 line 9\n20.0%% 1 80.0%% 4 10 line 10\n"
			    "11 line 11\n12 line 12\n13 line 13\n14 line 14\n...\n"
			    "46 line 46\n47 line 47\n48 line 48\n49 line 49\n20.0%% 1 20.0%% 1 50 line 50\n"
			    "51 line 51\n52 line 52\n",
			    scratch_path("app.c")));
	expect_text(run_ok("unspool annotate serve -i in --stdio"),
		    run_ok("unspool report in --source serve"));
	expect_lacks(run_ok("unspool report in --function serve; unspool convert in -f html"), "line 10");
}

Test(source, files_that_have_moved_or_changed_are_found_and_pointed_out)
{
	save_profile_of("/build/x y/src/app.c");
	struct outcome missing = run("unspool report in --source serve");
	expect_contains(missing.err,
			"cannot read /build/x y/src/app.c: No such file or directory; give --source-path");
	expect_contains(missing.out, "80.0%      4    10\n");
	run_ok("mkdir -p new/src; seq 99 >new/app.c; seq -f $'\\ta\\e[2J %%g\\r' 20 >new/src/app.c; touch -d tomorrow new/src/*");
	const char *found = run_ok("unspool report in --source serve --source-path absent --source-path new");
	expect_contains(found, "\nnew/src/app.c (newer than the profile, so its lines may have moved)\n");
	expect_contains(found, "10          a_[2J 10\n");
	expect_contains(found, "The file ends before line 50");
}

Test(source, only_regular_files_are_read)
{
	run_ok("mkfifo fifo");
	static const char *const paths[] = { "fifo", "/dev/zero", "." };
	for (size_t i = 0; i < COUNT_OF(paths); i++) {
		save_profile_of(paths[i]);
		expect_contains(run("unspool report in --source serve").err, "it is not a regular file");
	}
	save_profile_of("/proc/self/status");
	expect_lacks(run_ok("unspool report in --source serve"), "Gid");
	save_profile_of("");
	expect_contains(run_ok("unspool report in --source serve"),
			"No line is known for 40.0% self, 100.0% total; build with -g");
}
