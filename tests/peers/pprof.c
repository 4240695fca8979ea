// Our pprof files, as the real `go tool pprof` reads them.
#include "common/base/units.h"
#include "tests/support/shell.h"
#include "tests/support/shop.h"
#include "tests/support/stacks.h"

// Returns what pprof says of the stream "in", with each run of spaces as one.
static const char *pprof(const char *mux_options, const char *pprof_options)
{
	require_command("go");
	struct outcome outcome = run("unspool-mux -q -i in -o out.pb.gz %s && gzip --test out.pb.gz &&"
				     "go tool pprof %s out.pb.gz | sed -E 's/^ +//; s/ +/ /g; s/ $//'",
				     mux_options, pprof_options);
	cr_assert_eq(outcome.status, 0, "%s", outcome.err);
	return outcome.out;
}

Test(pprof, each_event_is_a_sample_type_in_its_unit)
{
	save_shop_profile("in");
	const char *raw = pprof("", "-raw");
	expect_contains(raw, "\ncpu-clock/count[dflt] page-faults/count off-cpu/nanoseconds\n");
	expect_contains(raw, "PeriodType: cpu-clock nanoseconds\nPeriod: 1000000\n");
	expect_contains(raw, "Comment: 105 samples, none lost, 95.2% of stacks complete\n");
	expect_contains(pprof("", "-top"), "Duration: 104ms, Total samples = 100");
	expect_contains(pprof("", "-top -sample_index=page-faults"), "100% of 800 total\n");
	expect_contains(pprof("", "-top -sample_index=off-cpu"), "100% of 40ms total\n");
	expect_contains(pprof("--event cpu-clock --weight period", "-raw"),
			"\ncpu-clock/nanoseconds[dflt]\n");
}

Test(pprof, stacks_keep_their_inlined_calls_lines_and_ends)
{
	save_shop_profile("in");
	const char *traces = pprof("", "-traces -lines");
	expect_contains(traces, "\n40 parse app.h:20 (inline)\nserve app.c:10\nmain app.c:10\n");
	expect_contains(traces, "\n5 copy app.c:10\n[incomplete:dump_exhausted]\n");
}

Test(pprof, mappings_have_their_place_and_build_id_with_the_program_first)
{
	struct stacks *stacks = stacks_create();
	stacks_add(stacks, (struct stack_sample){ FRAMES("lib:start", "main"), .tid = 1 });
	stacks_save(stacks, "in");
	const char *raw = pprof("", "-raw");
	expect_contains(
		raw,
		"Mappings\n"
		"1: 0x10000000/0x11000000/0x0 /bin/app 1111111111111111111111111111111111111111 [FN][FL][LN][IN]\n"
		"2: 0x20000000/0x21000000/0x0 /lib/libdemo.so 2222222222222222222222222222222222222222 [FN][FL][LN][IN]\n");
	expect_contains(raw, ": 0x10000210 M=1 main app.c:10");
}

Test(pprof, labels_select_threads_and_processes)
{
	save_shop_profile("in");
	expect_contains(pprof("", "-top -tagfocus=thread=packer"), "accounting for 30, ");
	expect_contains(pprof("", "-top -tagfocus=process=shop"), "accounting for 90, ");
	expect_contains(pprof("", "-top -tagfocus=pid=20"), "accounting for 10, ");
	expect_contains(pprof("", "-top -tagfocus=tid=10"), "accounting for 60, ");
}

Test(pprof, a_member_that_only_counts_gets_its_increase)
{
	struct stacks *stacks = stacks_create();
	stacks_add_event(stacks, "page-faults", PERF_COUNT_SW_PAGE_FAULTS)->role = ROLE_COUNTED;
	stacks_group_events(stacks);
	stacks_add(stacks,
		   (struct stack_sample){ FRAMES("f"), .tid = 1, .counters = (uint64_t[]){ NS_PER_MS, 5 } });
	stacks_add(stacks, (struct stack_sample){ FRAMES("g"), .tid = 1,
						  .counters = (uint64_t[]){ 2 * NS_PER_MS, 20 } });
	stacks_save(stacks, "in");
	expect_contains(pprof("", "-top -sample_index=page-faults"),
			"\n15 75.00% 75.00% 15 75.00% g\n5 25.00% 100% 5 25.00% f\n");
}

// pprof joins functions that share a name, as _start in the program and in the loader, so totals are compared
// for the program's own.
Test(pprof, self_and_total_in_a_real_program_are_those_of_our_report)
{
	static const char by_name[] =
		"awk '{ self[$3] += $1 } $3 ~ /^(main|worker|outer|middle|inner|spin)$/ { total[$3] = $2 }"
		"END { for (name in self) print name, self[name], total[name] }' | sort";
	require_perf_events();
	build_truth();
	run_ok("unspool record -q -e cpu-clock -o in -f unspool -- ./truth chain 0.3 2");
	pprof("", "-top -nodefraction=0 -nodecount=100000 -output=top");
	const char *theirs = run_ok("sed '1,/flat%%/d' top | awk '{ print $1, $4, $6 }' | %s", by_name);
	const char *ours =
		run_ok("unspool report in | sed '1,/Self%%/d' | tr -d , | awk '{ print $2, $4, $NF }' | %s",
		       by_name);
	expect_contains(ours, "\nspin ");
	expect_text(theirs, ours);
}
