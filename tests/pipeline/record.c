#include "tests/pipeline/pipeline.h"

TestSuite(record, .init = require_perf_events);

Test(record, by_default_it_writes_a_profile_and_a_page_and_passes_on_the_commands_status)
{
	struct outcome outcome = run("echo in | unspool record -- sh -c 'cat; exit 7'");
	cr_expect_eq(outcome.status, 7);
	cr_expect_str_eq(outcome.out, "in\n");
	expect_contains(outcome.err, "profile.html");
	cr_expect_str_eq(run_ok("ls"), "profile.html\nprofile.unspool\n");
}

Test(record, the_commands_output_keeps_out_of_a_profile_on_standard_output)
{
	struct outcome outcome = run("unspool record -q -e page-faults:u -c 1 -o - -- echo greetings");
	cr_expect_eq(outcome.status, 0);
	expect_lacks(outcome.out, "greetings");
	cr_expect_str_eq(outcome.err, "greetings\n");
}

Test(record, the_recorded_command_line_is_the_users)
{
	run_ok("unspool record -o a.data --no-defer -- true --run-stats=9 && unspool record -o b.unspool -p $$ --duration 1ms");
	cr_expect_str_eq(run_ok("grep -ao -e '--run-stats=.' -e '--queue-out=.' a.data | sort -u"),
			 "--run-stats=9\n");
	const char *line = run_ok("unspool report b.unspool | sed -n 1p");
	cr_expect(!strncmp(line, "unspool record -", strlen("unspool record -")), "%s", line);
	expect_lacks(line, "--run-stats");
	expect_lacks(line, " --\n");
}

Test(record, capture_links_no_elf_or_unwinding_library)
{
	const char *libraries = run_ok("ldd $(command -v unspool-capture)");
	expect_contains(libraries, "libc.so");
	expect_lacks(libraries, "libdw");
	// libbpf needs it for our own BPF object.
	expect_lacks(run_ok("readelf -d $(command -v unspool-capture)"), "libelf");
	expect_lacks(libraries, "libunwind");
}

// With job control a background job has its own process group, as a terminal's foreground job does.
static void expect_complete_after_interrupt(const char *command)
{
	build_truth();
	run_ok(SCRIPT
	       "set -m; ( trap : INT; %s ) & job=$!; await grep -q spin p.txt.partial; kill -INT -- -$job; "
	       "wait $job",
	       command);
	cr_expect_gt(folded_count(run_ok("unspool convert -i p.unspool"), ";main;outer;middle;inner;spin"),
		     0);
}

Test(record, ctrl_c_leaves_complete_outputs)
{
	expect_complete_after_interrupt("unspool record -o p.txt -o p.unspool -- ./truth chain 100");
}

Test(record, ctrl_c_on_a_shell_pipeline_leaves_complete_outputs)
{
	expect_complete_after_interrupt(
		"unspool-capture -- ./truth chain 100 | unspool-unwind | unspool-symbolize | "
		"unspool-mux -o p.txt -o p.unspool");
}

Test(record, a_closed_pipe_ends_the_recording_and_its_command_quietly)
{
	build_truth();
	struct outcome outcome = run("unspool record -q -f script -- ./truth chain 1000 | head -n 1");
	cr_expect_eq(outcome.status, 0);
	cr_expect_str_eq(outcome.err, "");
}

Test(record, a_clock_gets_the_period_at_which_the_kernel_fires_it)
{
	require_perf_events();
	struct outcome record = run(
		"unspool record -e page-faults:u -c 1 -e cpu-clock:u --call-graph none -o p.txt -- "
		"sh -c 'for i in $(seq 9999); do :; done' && awk '/ cpu-clock/ { print $5 %% 10000 }' p.txt | sort -u");
	expect_contains(record.err, "the period of cpu-clock:u is in nanoseconds, and is raised");
	// A newer kernel adds to a sample the periods for which its timer was late.
	expect_text(record.out, "0\n");
}
