// Modules and address spaces in recordings made by perf, and at a scale too slow for the quick tests.
#include "tests/support/lives.h"

#define PERF_FAULTS \
	"perf record -q -e page-faults:u -c 1 --call-graph dwarf,2048 --user-callchains -o perf.data"
#define CONVERT "unspool convert -q -i perf.data --no-inline -o out.folded"
#define A_WORK "...;main;a_work;a_touch 20\n"

static void set_up(void)
{
	require_perf_events();
	require_command("perf");
}

TestSuite(processes, .init = set_up);

Test(processes, one_that_ran_before_perf_started_is_known_from_the_preamble)
{
	require_root_profiling();
	build_lives("early", "");
	record_attached("./early once", "", PERF_FAULTS " -N -B -a -m 16M");
	run_ok("unspool convert -q -i perf.data --no-inline -o - | grep '^early;' >out.folded; rm perf.data");
	expect_text(work_stacks(), "...;main;early_work;early_touch 20\n");
}

Test(processes, a_rebuilt_program_is_taken_from_perfs_cache_or_from_debuginfod)
{
	require_command("python3");
	build_lives("a", "-Wl,--build-id");
	run_ok("id=$(readelf -n a | awk '/Build ID/ { print $3 }'); install -D a served/buildid/$id/executable;"
	       "perf --buildid-dir $PWD/cache record -q -e page-faults:u -c 1 --call-graph dwarf,2048 --user-callchains -- ./a once");
	build_lives("b", "-Wl,--build-id");
	run_ok("mv b a; PERF_BUILDID_DIR=cache " CONVERT);
	expect_text(work_stacks(), A_WORK);
	run_ok(CONVERT);
	expect_text(work_stacks(), "");
	run_ok("timeout 100 python3 -u -m http.server -b 127.0.0.1 -d served 0 >log 2>&1 & trap \"kill $!\" EXIT\n"
	       "until port=$(grep -soP 'port \\K[0-9]+' log); do sleep 0.05; done\n"
	       "no_proxy=127.0.0.1 DEBUGINFOD_URLS=http://127.0.0.1:$port DEBUGINFOD_CACHE_PATH=$PWD/downloads " CONVERT);
	expect_text(work_stacks(), A_WORK);
}

Test(processes, perfs_mappings_without_build_ids_are_told_apart_by_inode)
{
	build_lives("a", "-no-pie -Wl,--build-id=none");
	build_lives("b", "-no-pie -Wl,--build-id=none -DFRAME_BYTES=320");
	run_ok(PERF_FAULTS " -N -- sh -c './a once; mv b a; ./a once' && " CONVERT);
	expect_text(work_stacks(), "...;main;b_work;b_touch 20\n");
}

Test(processes, two_thousand_short_lived_ones_are_all_unwound_and_named)
{
	build_lives("a", "-static");
	run_ok("ulimit -n 200; " RECORD_FAULTS " -- ./a many 2000");
	expect_text(work_stacks(), "...;main;a_work;a_touch 40000\n");
}
