// Hardware events, against the mock PMUs of fake_pmu.c.
#include "tests/capture/captured.h"

static void set_up(void)
{
	require_root_profiling();
	if (run("grep -qE '^0-[0-9]+$' /sys/devices/system/cpu/online").status)
		skip_test("it needs several CPUs, numbered from 0");
	run_ok("gcc -shared -fPIC $SOURCE/tests/fixtures/capture/fake_pmu.c -o fake.so -ldl\n"
	       "gcc -pthread $SOURCE/tests/fixtures/capture/acts.c -o acts\n"
	       "pmu() { mkdir -p $1/{format,events}; echo $2 >$1/type; echo config:0-7 >$1/format/event; }\n"
	       "pmu amd/cpu 4; pmu amd/kprobe 8; pmu hybrid/cpu_core 4; pmu hybrid/cpu_atom 10; cd hybrid\n"
	       "echo 0 >cpu_core/cpus; sed s/^0/1/ /sys/devices/system/cpu/online >cpu_atom/cpus\n"
	       "echo event=0xcd >cpu_core/events/mem-loads; echo event=0xd0 >cpu_atom/events/mem-loads\n"
	       "echo event=0xa4 >cpu_core/events/slots");
}

TestSuite(hardware, .init = set_up);

static struct outcome on(const char *machine, const char *command)
{
	return run("rm -f opened; ln -sfT %s pmus; export PMU=%s ASAN_OPTIONS=verify_asan_link_order=0\n"
		   "LD_PRELOAD=$PWD/fake.so %s",
		   machine, machine, command);
}

// Returns what was opened on the first two CPUs.
static const char *opened_for(const char *machine, const char *event, const char *warning)
{
	struct outcome outcome = on(machine, text_of("unspool-capture -o raw -e %s true", event));
	cr_assert_eq(outcome.status, 0, "%s: %s", event, outcome.err);
	cr_expect_eq(count_lines(outcome.err), warning != NULL, "%s: %s", event, outcome.err);
	expect_contains(outcome.err, warning ?: "");
	return run_ok("grep '^[01] ' opened");
}

Test(hardware, each_kind_of_core_gets_the_event_in_its_own_terms)
{
	expect_text(opened_for("hybrid", "cycles", NULL), "0 0 0 0 0\n1 0 0 0 0\n");
	expect_text(opened_for("hybrid", "mem-loads", NULL), "0 4 0xcd 0 0\n1 10 0xd0 0 0\n");
	expect_text(opened_for("hybrid", "r1a8", NULL), "0 4 0x1a8 0 0\n1 10 0x1a8 0 0\n");
	expect_text(opened_for("hybrid", "cpu_core/cycles/", NULL), "0 0 0 0 0\n");
	expect_text(opened_for("hybrid", "cpu_atom/instructions/", NULL), "1 0 0x1 0 0\n");
	expect_text(opened_for("hybrid", "slots", "slots exists on only 1 of"), "0 4 0xa4 0 0\n");
}

Test(hardware, precise_cycles_on_amd_include_guests)
{
	expect_text(opened_for("amd", "cycles:p", NULL), "0 0 0 1 0\n1 0 0 1 0\n");
	expect_text(opened_for("amd", "cycles:P", NULL), "0 0 0 2 0\n1 0 0 2 0\n");
	expect_text(opened_for("hybrid", "cycles:p", NULL), "0 0 0 1 1\n1 0 0 1 1\n");
}

Test(hardware, a_refusal_names_the_event_and_its_likely_cause)
{
	static const char *const cases[][2] = {
		{ "-e cache-misses", "cache-misses: the PMU of CPU 0 counts cycles, but not this event" },
		{ "-e rbad", "rbad: the PMU of CPU 0 refuses the code 0xbad" },
		{ "-e cycles:ppp", "cycles:ppp: this PMU cannot sample it so precisely" },
		{ "-e '{cycles,r1,r2,r3,r4}'",
		  "r4: it works alone, but the PMU has no counter left for it after the group's first 4" },
		{ "--config config",
		  "type 8 is kprobe on this machine; for the CPU's counters write pmu_name: \"cpu\"" },
	};
	run_ok("echo \"data_sources { config { name: 'linux.perf' perf_event_config { callstack_sampling {} "
	       "timebase { raw_event { type: 8 config: 17 } } } } }\" >config");
	for (size_t i = 0; i < COUNT_OF(cases); i++) {
		struct outcome outcome = on("amd", text_of("unspool-capture -o raw %s true", cases[i][0]));
		cr_expect(outcome.status == 1 && count_lines(outcome.err) == 1, "%s", outcome.err);
		expect_contains(outcome.err, cases[i][1]);
	}
}

static const char *warnings_when_running(int percent, const char *machine, const char *events)
{
	struct outcome outcome = on(
		machine,
		text_of("RUNNING=%d unspool record -q -e '%s' --call-graph none -o p.unspool --stats stats ./acts spin=100",
			percent, events));
	cr_assert_eq(outcome.status, 0, "%s", outcome.err);
	return run_ok("jq -j '.warnings[].kind | select(. != \"no_counts\" and . != \"no_samples\")' stats");
}

Test(hardware, multiplexing_is_noticed_and_running_on_other_cpus_is_not_taken_for_it)
{
	expect_text(warnings_when_running(100, "amd", "{cycles,instructions}"), "");
	expect_text(warnings_when_running(100, "hybrid", "cpu_core/cycles/,cpu_atom/cycles/"), "");
	expect_text(warnings_when_running(0, "amd", "cycles"), "never_ran");
	expect_text(warnings_when_running(50, "amd", "cycles"), "multiplexed");
	double share = run_number("jq '.events[0] | .running_ns / .enabled_ns' stats");
	cr_expect(share > 0.49 && share < 0.51, "%g", share);
}
