// The ways to stand in a pipeline with the real perf.
#include "tests/support/bpf.h"
#include "tests/support/shell.h"

#define PERF_RECORD "perf record -q -N -e cpu-clock -F 999 -m 8M --call-graph dwarf "
#define APP " -- ./truth chain 0.3 1"
// One line for each sample: its thread, time and frames.
#define PERF_STACKS \
	"perf script --no-inline -F tid,time,ip,sym,dso --ns -i %s | awk -v RS= '{ $1 = $1; print }'"

static void set_up(void)
{
	require_root_profiling();
	require_command("perf");
	build_truth();
}

TestSuite(pipelines, .init = set_up);

static void expect_perf_shows_the_chain(const char *script)
{
	const char *stacks =
		run_ok("%s | awk -v RS= '{ $1 = $1; print }' | sed -E 's/ [0-9a-f]+ / /g'", script);
	expect_contains(stacks, " spin inner outer main ");
	expect_contains(stacks, " spin inner outer worker ");
}

Test(pipelines, perf_into_unwind_into_a_file)
{
	run_ok(PERF_RECORD "-o -" APP " | unspool-unwind -o perf.data");
	expect_perf_shows_the_chain("perf script --no-inline -F tid,ip,sym");
	expect_contains(run_ok("perf report --stdio"), "spin");
}

Test(pipelines, perf_into_unwind_into_perf)
{
	expect_perf_shows_the_chain(
		PERF_RECORD "-o -" APP
			    " | unspool-unwind | tee stream | perf script --no-inline -F tid,ip,sym -i -");
	expect_contains(run_ok("cat stream | perf report --stdio -i -"), "spin");
}

Test(pipelines, capture_into_perf)
{
	expect_perf_shows_the_chain("unspool-capture" APP " | perf script --no-inline -F tid,ip,sym -i -");
}

Test(pipelines, capture_through_zstd_into_convert)
{
	run_ok("unspool-capture" APP " | zstd > raw.zst; unspool convert -i raw.zst -o p.folded");
	cr_expect_gt(folded_count(scratch_read("p.folded", NULL), ";main;outer;middle;inner;spin$"), 0);
}

Test(pipelines, record_into_perf_report)
{
	run_ok("unspool record -o p.data" APP);
	expect_contains(run_ok("perf report --stdio -i p.data"), "spin");
	expect_perf_shows_the_chain("perf script --no-inline -F tid,ip,sym -i p.data");
}

Test(pipelines, perf_prints_the_same_frames_as_when_it_unwinds_by_itself)
{
	// Static, because in some runs perf 6.1 cannot get through a shared libc.
	run_ok("gcc -O2 -g -static -Wl,--eh-frame-hdr -pthread $SOURCE/tests/fixtures/truth.c -o truth");
	run_ok(PERF_RECORD
	       "-o raw.data -- sh -c './truth chain 0.2 1; ./truth signal 0.2; ./truth deep 0.1 20'");
	run_ok("unspool-unwind -i raw.data -o unwound.data && unspool convert -i raw.data -o converted.data");
	run_ok(PERF_STACKS " | grep -E ' (_start|clone3?) [^ ]*$' | grep -w spin | sort > expected",
	       "raw.data");
	expect_contains(scratch_read("expected", NULL), " handler ");
	expect_contains(scratch_read("expected", NULL), " descend ");
	cr_expect_str_eq(run_ok(PERF_STACKS " | sort | comm -13 - expected | sed -n 1,3p", "unwound.data"),
			 "");
	cr_expect_str_eq(run_ok(PERF_STACKS " | sort | comm -13 - expected | sed -n 1,3p", "converted.data"),
			 "");
}

Test(pipelines, tracepoints_keep_their_payloads_beside_events_with_dumps)
{
	run_ok("perf record -q -N -m 8M -e cpu-clock/call-graph=dwarf/ -e syscalls:sys_enter_clock_nanosleep -o - -- "
	       "./truth sleep 0.2 | tee raw | unspool-unwind > stream; unspool-unwind -i raw -o file.data");
	const char *expected =
		run_ok("perf script -F time,event,trace -i raw | grep -o '.*rmtp: 0x[0-9a-f]*'");
	cr_expect_str_eq(
		run_ok("cat stream | perf script -F time,event,trace -i - | grep -o '.*rmtp: 0x[0-9a-f]*'"),
		expected);
	cr_expect_str_eq(
		run_ok("perf script -F time,event,trace -i file.data | grep -o '.*rmtp: 0x[0-9a-f]*'"),
		expected);
}

Test(pipelines, frame_pointer_chains_are_joined_for_a_perf_that_cannot_read_deferred_records)
{
	run_ok("gcc -O0 -g -pthread $SOURCE/tests/fixtures/truth.c -o truth");
	expect_perf_shows_the_chain("unspool-capture --call-graph fp" APP
				    " | unspool-unwind | perf script --no-inline -F tid,ip,sym -i -");
}

Test(pipelines, the_compiler_workload_reaches_its_roots_with_default_options)
{
	require_shared();
	run_ok("unspool record -o cc.folded --stats stats -- g++ -std=c++17 -O2 -c $SHARED/workloads/compile.cpp");
	// How many stacks are shed depends on what else the machine does, so that is left to the benchmarks.
	cr_expect_geq(
		run_number("jq '.stack_ends | .root / (add - (.no_user_stack // 0) - (.shed // 0))' stats"),
		machine_has_bpf() ? 0.999 : 0.98, "%s",
		run_ok("jq -c '{ stack_copy, stack_ends, lost }' stats"));
	cr_expect_gt(folded_count(scratch_read("cc.folded", NULL), "^cc1plus;_start;.*;main;toplev::main;"),
		     1000);
}
