// Recordings from other machines and other versions of perf, which ../shared/corpus lists in its index.
#include "common/base/memory.h"
#include "tests/support/shell.h"

static void for_each_recording(void (*check)(const char *name, double samples))
{
	require_shared();
	size_t count = 0;
	SCOPED_FREE char *index = xstrdup(run_ok("tail -n +2 $SHARED/corpus/INDEX.tsv"));
	for (char *rest = index, *line; (line = strsep(&rest, "\n")) && *line; count++) {
		const char *name = strsep(&line, "\t");
		check(name, strtod(line, NULL));
	}
	cr_expect_gt(count, 0);
}

static void check_conversion(const char *name, double samples)
{
	run_ok("unspool convert -i $SHARED/corpus/%s -o out.data --stats stats.json", name);
	cr_expect_eq(run_number("jq .samples stats.json"), samples, "%s", name);
	cr_expect_eq(run_number("perf script -i out.data --no-itrace -G -F event | wc -l"), samples, "%s",
		     name);
	expect_contains(run_ok("perf report -i out.data --no-itrace --stdio -s comm -g none"), "# Samples:");
}

Test(corpus, every_recording_converts_with_its_sample_count_to_a_file_that_perf_accepts)
{
	require_command("perf");
	for_each_recording(check_conversion);
}

// In a pipe perf stumbles over the AUXTRACE payloads that --no-itrace skips, so it decodes them for errors
// only.
static void check_pipe(const char *name, double samples)
{
	double count = run_number(
		"cat $SHARED/corpus/%s | unspool-unwind | perf script -i - --itrace=e -G -F event | grep -cv 'instruction trace error'",
		name);
	cr_expect_eq(count, samples, "%s", name);
}

Test(corpus, every_recording_passes_through_a_pipeline_into_perf)
{
	require_command("perf");
	for_each_recording(check_pipe);
}
