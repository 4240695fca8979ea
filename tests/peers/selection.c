// Our selections, against those that `go tool pprof` makes of the same profile.
#include "common/base/memory.h"
#include "tests/support/shell.h"
#include "tests/support/shop.h"

// pprof joins functions that share a name, and so do these.
#define BY_NAME \
	"awk '{ self[$3] += $1; total[$3] += $2 } END { for (f in self) print f, self[f], total[f] }' | sort"

static void expect_agreement(const char *options)
{
	const char *theirs = run_ok("go tool pprof -top -nodefraction=0 -nodecount=100000 %s all.pb.gz |"
				    "sed '1,/flat%%/d' | awk '{ print $1, $4, $6 }' | %s",
				    options, BY_NAME);
	const char *ours = run_ok("unspool report in --event cpu-clock %s | sed '1,/Self%%/d' | tr -d , |"
				  "awk '{ print $2, $4, $NF }' | %s",
				  options, BY_NAME);
	cr_expect_gt(count_lines(ours), 1, "%s", options);
	expect_text(text_of("%s\n%s", options, ours), text_of("%s\n%s", options, theirs));
	static const char sorted_traces[] =
		"go tool pprof -traces %s %s | sed '1,/^---/d; s/ (inline)//' |"
		"awk '/^---/ { sum[stack] += n; stack = \"\"; next } /: / { next }"
		"stack == \"\" { n = $1 } { stack = stack \";\" $NF }"
		"END { for (s in sum) print s, sum[s] }' | sort";
	run_ok("unspool convert -q in --event cpu-clock %s -o part.pb.gz", options);
	expect_text(run_ok(sorted_traces, "", "part.pb.gz"), run_ok(sorted_traces, options, "all.pb.gz"));
}

Test(selection, agrees_with_pprof_on_inlined_calls_files_modules_and_incomplete_stacks)
{
	require_command("go");
	save_shop_profile("in");
	run_ok("unspool convert -q in --event cpu-clock -o all.pb.gz");
	static const char *const cases[] = {
		"--focus='parse|hot'",    "--focus=libdemo --ignore=incomplete", "--ignore='app\\.h'",
		"--hide='serve|run|hot'", "--focus=read --hide='(?i)LIBDEMO'",   "--hide='^(copy|parse)$'",
	};
	for (size_t i = 0; i < COUNT_OF(cases); i++)
		expect_agreement(cases[i]);
}

Test(selection, agrees_with_pprof_on_a_real_program)
{
	require_command("go");
	require_perf_events();
	build_truth();
	run_ok("unspool record -q -e cpu-clock -o in -f unspool -- ./truth chain 0.3 2");
	run_ok("unspool convert -q in -o all.pb.gz");
	expect_agreement("--focus='^middle$' --hide='libc|^inner$|kernel'");
	expect_agreement("--focus='truth\\.c' --ignore='kernel|ld-linux' --hide='^spin$'");
}
