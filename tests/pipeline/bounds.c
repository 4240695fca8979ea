// What a run holds stays bounded, and what a bad module costs.
#include "common/base/units.h"
#include "tests/pipeline/pipeline.h"
#include "tests/support/synth.h"

#define BASE UINT64_C(0x7f0000000000)

static struct synth stream_with_dumps(void)
{
	struct synth s = synth_start(STREAM_FOREIGN);
	synth_event(&s, "cpu-clock", PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER);
	return s;
}

// Builds lib.so and returns the offset of its function `leaf`.
static uint64_t build_library(void)
{
	return (uint64_t)run_number("echo 'void leaf(void) {}' | gcc -O2 -shared -fPIC -xc - -o lib.so && "
				    "echo $((0x$(nm lib.so | awk '$3 == \"leaf\" { print $1 }')))");
}

static void sample_at(struct synth *s, uint32_t pid, uint64_t ip)
{
	static const uint8_t dump[8192];
	const uint64_t registers[20] = { [7] = 0x7000, [8] = ip };
	synth_sample(s, .pid = pid, .ip = ip, .registers = registers, .dump = dump,
		     .dump_size = sizeof(dump));
}

Test(bounds, max_queued_bounds_the_stack_bytes_that_wait_and_loses_none)
{
	SCOPED_SYNTH struct synth s = stream_with_dumps();
	for (int i = 0; i < 4000; i++) // No round marker ever releases them.
		sample_at(&s, 1, BASE);
	synth_save_pipe(&s, "in");
	const char *peak_kb = ".processes[] | select(.role == \"unwind-head\") | .peak_private_kb";
	run_ok("cat in | unspool convert -i - -o a.txt --stats stats");
	double unbounded_kb = stat_of(peak_kb);
	run_ok("cat in | unspool convert -i - -o b.txt --stats stats --max-queued 2M && cmp a.txt b.txt");
	cr_expect_eq(stat_of(".samples"), 4000);
	cr_expect_lt(stat_of(peak_kb), unbounded_kb - (double)s.records.size / 2 / KIB);
}

Test(bounds, more_modules_than_descriptors_are_all_unwound_and_named)
{
	enum { MODULES = 900 };
	uint64_t leaf = build_library();
	run_ok("tee lib-{1..%d}.so < lib.so > /dev/null", MODULES);
	SCOPED_SYNTH struct synth s = stream_with_dumps();
	for (uint32_t pid = 1; pid <= MODULES; pid++) {
		synth_exec(&s, pid, "app");
		synth_mmap(&s, pid, scratch_path(text_of("lib-%u.so", pid)), BASE);
		sample_at(&s, pid, BASE + leaf);
	}
	synth_save_pipe(&s, "in");
	const char *expected = run_ok("unspool convert -i in");
	cr_expect_eq(folded_count(expected, ";leaf$"), MODULES);
	expect_lacks(expected, "no_module");
	expect_text(run_ok("ulimit -n 64; unspool convert -i in -j 1 --symbolizers 1"), expected);
}

Test(bounds, a_process_with_very_many_mappings_costs_a_batch_only_those_that_it_touches)
{
	enum { MAPPINGS = 50000, SAMPLES = 500 };
	uint64_t leaf = build_library();
	const char *path = scratch_path("lib.so");
	SCOPED_SYNTH struct synth s = stream_with_dumps();
	synth_exec(&s, 1, "app");
	for (uint64_t i = 0; i < MAPPINGS; i++) { // Each sample has an address space of its own.
		synth_mmap(&s, 1, path, BASE + i * 16 * MIB);
		if (i % (MAPPINGS / SAMPLES) == 0)
			sample_at(&s, 1, BASE + i / 2 * 16 * MIB + leaf);
	}
	synth_save_pipe(&s, "in");
	cr_expect_eq(folded_count(run_ok("unspool convert -i in --stats stats"), ";leaf$"), SAMPLES);
	double copies_kb = SAMPLES * (MAPPINGS / 2.0) * 32 / 1024;
	cr_expect_lt(stat_of(".processes[] | select(.role == \"unwind-head\") | .peak_private_kb"),
		     copies_kb / 4);
}

Test(bounds, too_few_descriptors_for_the_workers_are_named_as_the_cause)
{
	make_raw_stream(3000);
	struct outcome outcome = run("ulimit -n 14; unspool-unwind -i raw -o out");
	cr_expect_eq(outcome.status, 1);
	expect_contains(outcome.err, "raise ulimit -n");
}

Test(bounds, a_limit_on_address_space_leaves_room_for_the_mappings)
{
#ifdef __SANITIZE_ADDRESS__
	skip_test("a sanitizer build reserves terabytes of address space");
#endif
	make_raw_stream(10);
	expect_text(run_ok("ulimit -v 380000; unspool convert -i raw --max-queued 8M"),
		    run_ok("unspool convert -i raw"));
}

Test(bounds, a_module_that_crashes_unwinders_costs_only_the_stacks_that_reach_it)
{
	uint64_t leaf = build_library();
	run_ok("cp lib.so poison.so; truncate -s 1M poison.so; gcc -shared -fPIC -DFUNCTION=dwarf_getcfi_elf "
	       "'-DMISDEED=raise(SIGABRT)' $SOURCE/tests/fixtures/poison.c -o preload.so -ldl");
	SCOPED_SYNTH struct synth s = stream_with_dumps();
	const char *const names[] = { "lib", "poison" };
	for (uint32_t i = 0; i < COUNT_OF(names); i++) {
		synth_exec(&s, 1 + i, names[i]);
		synth_mmap(&s, 1 + i, scratch_path(text_of("%s.so", names[i])), BASE);
	}
	for (uint32_t i = 0; i < 6; i++)
		sample_at(&s, 1 + i % 2, BASE + leaf);
	synth_save_pipe(&s, "in");
	const char *spared = run_ok("unspool convert -i in | grep ^lib");
	expect_text(
		run_ok("ASAN_OPTIONS=verify_asan_link_order=0 LD_PRELOAD=$PWD/preload.so unspool convert -i in"),
		text_of("%spoison;[incomplete:worker_failed];leaf 3\n", spared));
}

Test(bounds, every_stage_counts_a_piped_file_against_the_cap)
{
	make_raw_stream(3000);
	run_ok("unspool-unwind -i raw -o unwound.data; test $(stat -c %%s unwound.data) -gt 200000");
	const char *const stages[] = { "unwind", "symbolize" };
	for (size_t i = 0; i < COUNT_OF(stages); i++) {
		struct outcome outcome =
			run("unspool-%s --max-memory 256K -o out < <(cat unwound.data)", stages[i]);
		cr_expect_eq(outcome.status, 1);
		expect_contains(outcome.err, "larger than the limit of 128");
	}
}

// The newer one is larger than a pipe holds, so its writer ends only once it is being read.
Test(bounds, the_two_profiles_of_a_comparison_share_one_cap_by_being_read_in_turn)
{
	make_raw_stream(3000);
	run_ok("unspool report -i - --diff <(head -c -999 raw; test -e new-was-read || touch in-turn; tail -c 999 raw) "
	       "< <(cat raw; touch new-was-read) && test -e in-turn");
}

Test(bounds, records_that_only_time_waits_are_not_lost_samples_when_a_run_stops_early)
{
	SCOPED_SYNTH struct synth s = stream_with_dumps();
	s.recording.kind = STREAM_RAW;
	synth_event(&s, "off-cpu-waking", 0)->role = ROLE_WAKING;
	for (int i = 0; i < 100; i++) { // Few enough to be read before the cap is first checked.
		sample_at(&s, 1, BASE);
		synth_sample(&s, .event = 1, .pid = 2);
	}
	synth_save_pipe(&s, "in");
	struct outcome outcome = run("unspool-unwind -i in --max-memory 64K -o out.data");
	cr_expect_eq(outcome.status, 1);
	expect_contains(outcome.err, " 0 samples, 100 lost when the run stopped");
}
