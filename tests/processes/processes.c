// Exact stacks, end to end, while processes and their files come and go.
#include "tests/support/lives.h"

#define A_WORK "...;main;a_work;a_touch 20\n"
#define B_WORK "...;main;b_work;b_touch 20\n"
#define ATTACH RECORD_FAULTS " -p $pid"

TestSuite(processes, .init = require_perf_events);

static void require_namespaces(void)
{
	if (run("unshare -mpf --mount-proc mount -t tmpfs none .").status)
		skip_test("needs the privilege to make mount and pid namespaces");
}

static void require_x86_64(void)
{
#ifndef __x86_64__
	skip_test("the fixture generates x86-64 code");
#endif
}

Test(processes, a_forked_child_keeps_the_mappings_of_a_parent_that_has_exited)
{
	build_lives("a", "");
	run_ok(RECORD_FAULTS " -- sh -c './a orphan | cat'");
	expect_text(work_stacks(), A_WORK);
}

Test(processes, no_name_comes_from_the_image_before_or_after_an_exec)
{
	build_lives("a", "-no-pie");
	build_lives("b", "-no-pie -DFRAME_BYTES=320");
	run_ok(RECORD_FAULTS " -- ./a exec ./b");
	expect_text(work_stacks(), A_WORK B_WORK);
	cr_expect_eq(folded_count(scratch_read("out.folded", NULL), "^a;.*b_|^b;.*a_(work|touch)"), 0);
}

Test(processes, a_reused_pid_is_another_process)
{
	require_namespaces();
	build_lives("a", "-no-pie");
	build_lives("b", "-no-pie -DFRAME_BYTES=320");
	run_ok("unshare -pf --mount-proc " RECORD_FAULTS " -- ./a reuse ./b");
	expect_text(work_stacks(), A_WORK B_WORK);
	cr_expect_eq(folded_count(scratch_read("out.folded", NULL), "^a;.*;a_touch$"), 20);
}

Test(processes, threads_outlive_the_main_one_when_launched_and_when_attached)
{
	build_lives("a", "");
	run_ok(RECORD_FAULTS " -- ./a leaderless");
	expect_text(work_stacks(), "...;survivor;a_work;a_touch 20\n");
	record_attached("./a leaderless", "rm a out.folded", ATTACH);
	expect_text(work_stacks(), "...;survivor;a_work;a_touch 20\n");
}

Test(processes, short_lived_processes_are_all_unwound_and_named)
{
	build_lives("a", "-static");
	run_ok("ulimit -n 200; " RECORD_FAULTS " -- ./a many 300");
	expect_text(work_stacks(), "...;main;a_work;a_touch 6000\n");
}

Test(processes, libraries_that_take_turns_at_one_address_keep_their_own_frames)
{
	build_lives("host", "");
	run_ok("build() { gcc -O2 -shared -fPIC -DNAME=$1 -DFRAME_BYTES=$2 $SOURCE/tests/fixtures/processes/work.c -o $1.so; };"
	       "build a 160 && build b 320 && " RECORD_FAULTS " -- ./host swap ./a.so ./b.so");
	expect_text(work_stacks(), "...;main;a_work;a_touch 100\n...;main;b_work;b_touch 100\n");
}

Test(processes, a_replaced_program_is_named_from_the_file_that_was_mapped)
{
	const char *flags[] = { "-Wl,--build-id", "-Wl,--build-id=none" };
	for (size_t i = 0; i < 2; i++) {
		build_lives("a", flags[i]);
		build_lives("b", flags[i]);
		record_attached("./a once", "mv b a", ATTACH);
		expect_text(work_stacks(), A_WORK);
	}
}

Test(processes, two_programs_with_one_path_and_no_build_id_keep_their_own_names)
{
	run_ok("for name in old new; do echo \"int getchar(void); int pages[1 << 20]; void $name(void) { pages[99999] = 1; } \""
	       "\"int main(void) { $name(); return !getchar(); }\" | gcc -Wl,--build-id=none -x c - -o $name; done");
	// Each runs until the profile has both names, so its file is still within reach.
	run_ok("echo 'exec 3<&0; mv old app; ./app <&3 & until grep -qs \" old+\" p.txt.partial; do sleep 0.01; done; mv new app; ./app; wait' >run\n"
	       "until grep -qs ' new+' p.txt.partial; do sleep 0.01; done | unspool record -q -e page-faults:u -c 1 -o p.txt -- sh run");
	cr_expect_eq(run_number("grep -cE ' (old|new)[+ ]' p.txt"), 2);
}

Test(processes, a_program_that_has_no_file_is_named)
{
	build_lives("a", "");
	build_lives("b", "");
	record_attached("./a memfd ./b", "rm b", ATTACH);
	expect_text(work_stacks(), B_WORK);
}

Test(processes, a_raw_recording_unwinds_later_from_symfs_and_never_from_a_successor)
{
	build_lives("a", "");
	build_lives("b", "");
	run_ok("unspool-capture -q -e page-faults -c 1 --call-graph dwarf,2048 -- ./a once >raw;"
	       "install -D a \"root$(pwd -P)/a\"; mv b a");
	expect_contains(run("unspool convert -i raw -o out.folded").err, "--symfs");
	expect_text(work_stacks(), "");
	run_ok("unspool convert -i raw --symfs root -o out.folded");
	expect_text(work_stacks(), A_WORK);
}

Test(processes, a_container_is_named_from_its_own_files_and_not_from_a_decoy)
{
	require_namespaces();
	build_lives("a", "-Wl,--build-id=none");
	build_lives("b", "-Wl,--build-id=none");
	run_ok("install -D b box/program");
	record_attached(
		"unshare -mpf sh -c 'mount -t tmpfs none box && cp a box/program && exec box/program once'",
		"", ATTACH);
	expect_text(work_stacks(), A_WORK);
}

Test(processes, a_process_that_is_long_gone_is_named_through_another_in_its_container)
{
	require_namespaces();
	build_lives("a", "");
	build_lives("b", "");
	run_ok("set -e; install -D b box/program; coproc unshare -m sh -c 'mount -t tmpfs none box && cp a box/program &&"
	       "  unspool-capture -q -e page-faults -c 1 --call-graph dwarf,2048 -- box/program once >raw &&"
	       "  echo recorded && read -r line'\n"
	       "read -r <&${COPROC[0]}; unspool convert -i raw -o out.folded; echo >&${COPROC[1]}; wait");
	expect_text(work_stacks(), A_WORK);
}

Test(processes, a_containers_perf_map_is_found_under_its_own_pid_in_its_own_tmp)
{
	require_namespaces();
	require_x86_64();
	build_lives("a", "");
	record_attached("unshare -mpf sh -c 'mount -t tmpfs none /tmp && exec ./a perfmap'", "", ATTACH);
	expect_text(work_stacks(), "...;main;mapped_jit;a_work;a_touch 20\n");
}

Test(processes, a_perf_map_that_is_older_than_its_process_is_ignored)
{
	require_x86_64();
	build_lives("a", "");
	record_attached("./a perfmap",
			"trap \"rm /tmp/perf-$pid.map\" EXIT; touch -d '1 year ago' /tmp/perf-$pid.map",
			ATTACH);
	expect_contains(work_stacks(), ";main;[jit]+0x");
}

Test(processes, a_file_that_was_written_after_it_was_mapped_is_reported_as_unverified)
{
	build_lives("a", "-Wl,--build-id=none");
	run_ok("unspool-capture -q -e page-faults -c 1 --call-graph dwarf,2048 -o raw -- ./a once");
	expect_lacks(run("unspool convert -i raw").err, "unverified");
	expect_contains(run("touch -d '1 minute' a; unspool convert -i raw").err,
			text_of("unverified, for want of a build id to check: %s\n", scratch_path("a")));
}

Test(processes, reused_jit_code_is_named_by_time_from_a_jitdump_that_is_flushed_late)
{
	require_x86_64();
	build_lives("a", "");
	run_ok(RECORD_FAULTS " -- ./a jitdump");
	expect_text(work_stacks(),
		    "...;main;new_jit;a_work;a_touch 20\n...;main;old_jit;a_work;a_touch 20\n");
}

Test(processes, kernel_frames_are_named)
{
	require_root_profiling();
	if (run("grep -q '^0*[1-9a-f][0-9a-f]* T ' /proc/kallsyms").status)
		skip_test("/proc/kallsyms hides its addresses");
	run_ok(RECORD_FAULTS " -- dd if=/dev/zero of=/dev/null bs=256K count=1 status=none");
	cr_expect_gt(folded_count(scratch_read("out.folded", NULL), ";ksys_read;vfs_read;"), 0);
}
