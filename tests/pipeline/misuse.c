#include "tests/pipeline/pipeline.h"

static void expect_refusal(const char *command, int status, const char *cause)
{
	run_ok("echo old > old.folded");
	struct outcome outcome = run("%s", command);
	cr_expect_eq(outcome.status, status, "status %d from %s", outcome.status, command);
	cr_expect_eq(count_lines(outcome.err), 1, "from %s:\n%s", command, outcome.err);
	expect_contains(outcome.err, cause);
	cr_expect_str_eq(run_ok("ls; cat old.folded"), "old.folded\nold\n", "after %s", command);
}

Test(misuse, a_bad_option_gets_one_line_with_the_likely_mend)
{
	expect_refusal("unspool recrod", 2, "did you mean 'record'?");
	expect_refusal("unspool record --duraton 1s -- touch ran", 2, "did you mean --duration?");
	expect_refusal("unspool record -j 0 -- touch ran", 2, "-j: 0 is below");
	expect_refusal("unspool record --max-memory lots -- touch ran", 2, "'lots' is not a size");
	expect_refusal("unspool convert --unwinder slow", 2, "fast|libunwind");
	expect_refusal("unspool convert --kallsyms absent", 1, "--kallsyms: cannot read absent");
	expect_refusal("unspool convert -o", 2, "-o needs a value");
	expect_refusal("unspool record -e cpu-clok -o old.folded -- touch ran", 2, "cpu-clock");
	expect_refusal("unspool record -o old.folded", 2, "command");
}

Test(misuse, an_event_or_field_to_select_is_looked_for_before_the_command_starts)
{
	require_perf_events();
	expect_refusal("unspool record -e cpu-clock:u --event faults -o old.folded -- touch ran", 2,
		       "no event is named 'faults'");
	expect_refusal("unspool record -e cpu-clock:u --weight count -o old.folded -- touch ran", 2,
		       "--weight: 'count' is not samples, period or a field");
	expect_refusal("unspool top -e cpu-clock:u --weight count -- touch ran", 2, "--weight: 'count'");
}

Test(misuse, a_bad_file_gets_one_line_and_costs_no_other)
{
	expect_refusal("unspool convert -i absent -o old.folded", 1, "absent: No such file");
	expect_refusal("unspool convert -i $SOURCE/Makefile -o old.folded", 1, "Makefile");
	expect_refusal("unspool convert -i old.folded -o ./old.folded", 2, "is the input");
	expect_refusal("unspool convert -i . -f perf -o data", 2, "part of the input");
	expect_refusal("unspool-unwind -i old.folded -o old.folded", 2, "is the input");
	expect_refusal("unspool convert -i - --symfs absent -o old.folded", 1, "--symfs: cannot read absent");
	expect_refusal("unspool record -o old.folded -o absent/new.txt -- touch ran", 1, "absent/new.txt");
}

Test(misuse, a_command_that_does_not_exist_gets_one_line)
{
	require_perf_events();
	expect_refusal("unspool record -o old.folded -- ./absent", 1, "./absent");
}

Test(misuse, every_program_has_help_with_examples_and_a_version)
{
	const char *const programs[] = { "unspool",        "unspool record",    "unspool convert",
					 "unspool report", "unspool doctor",    "unspool-capture",
					 "unspool-unwind", "unspool-symbolize", "unspool-mux" };
	for (size_t i = 0; i < sizeof(programs) / sizeof(*programs); i++) {
		expect_contains(run_ok("%s --help", programs[i]), "Examples:\n  ");
		expect_contains(run_ok("%s --version", programs[i]), " " UNSPOOL_VERSION "\n");
	}
}

Test(misuse, a_stage_accepts_the_options_of_the_others_but_lists_only_its_own)
{
	const char *const cases[][3] = { { "unwind", "--max-stack", "--symbolizers" },
					 { "symbolize", "--kallsyms", "--jobs" },
					 { "mux", "--max-memory", "--clear-state-every" } };
	for (size_t i = 0; i < sizeof(cases) / sizeof(*cases); i++) {
		const char *help = run_ok("unspool-%s --help", cases[i][0]);
		expect_contains(help, cases[i][1]);
		expect_lacks(help, cases[i][2]);
	}
	make_raw_stream(10);
	expect_text(
		run_ok("unspool-unwind -i raw --symbolizers 2 | unspool-symbolize --jobs 2 | unspool-mux --clear-state-every 1s"),
		run_ok("unspool convert -i raw"));
}
