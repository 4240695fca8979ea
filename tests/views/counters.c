// Counts that are estimates or unknown, and the many spellings of IPC.
#include "common/perf/features.h"
#include "tests/support/shell.h"
#include "tests/support/stacks.h"

// A group of two, with two samples of period 1,000 in "work". They count 2,000 and 3,000 if they carry
// counts.
static struct stacks *make_group(uint32_t type, uint64_t cycles, uint64_t instructions, bool has_counts)
{
	struct stacks *stacks = stacks_create();
	stacks_add_event(stacks, "i", instructions)->role = ROLE_COUNTED;
	struct event *leader = stacks->recording.events.items;
	event_rename(leader, "c");
	leader->attr.config = cycles;
	stacks_group_events(stacks);
	ARRAY_EACH (event, &stacks->recording.events) {
		event->attr.type = type;
		if (!has_counts)
			event->attr.sample_type &= ~(uint64_t)PERF_SAMPLE_READ;
	}
	static const uint64_t totals[][2] = { { 1000, 1000 }, { 2000, 3000 } };
	for (uint32_t i = 0; i < 2; i++)
		stacks_add(stacks, (struct stack_sample){ FRAMES("work"), .tid = 1 + i, .period = 1000,
							  .counters = totals[i] });
	return stacks;
}

static struct stacks *make_generic_group(bool has_counts)
{
	return make_group(PERF_TYPE_HARDWARE, PERF_COUNT_HW_CPU_CYCLES, PERF_COUNT_HW_INSTRUCTIONS,
			  has_counts);
}

// Each member counted `count` times one more than its place, if that is not 0.
static void save_with_totals(struct stacks *stacks, uint64_t count, uint64_t running_ms)
{
	for (uint32_t event = 0; event < 2; event++) {
		Unspool__CounterTotals totals = UNSPOOL__COUNTER_TOTALS__INIT;
		totals.has_event = totals.has_enabled_ns = totals.has_running_ns = true;
		totals.event = event;
		totals.has_count = count != 0;
		totals.count = count * (event + 1);
		totals.enabled_ns = 100000000;
		totals.running_ns = running_ms * 1000000;
		stacks_note(stacks, &NOTE_OF(COUNTER_TOTALS, .counter_totals = &totals));
	}
	stacks_save(stacks, "in");
}

static const char *report(const char *options)
{
	return run_ok("unspool-report -i in %s | tr -s ' ' | sed 's/^ //'", options);
}

Test(counters, multiplexed_counts_are_scaled_and_marked)
{
	save_with_totals(make_generic_group(true), 0, 25);
	const char *text = report("--weight period");
	expect_contains(text, "c: 2 samples, ~8,000 events (an estimate: it ran 25% of the time)\n");
	expect_contains(text, " 8,000 app work\n");
	expect_contains(text, "c i IPC\n~8,000 ~12,000 ~1.50\n");
	expect_contains(text, "~8,000 ~12,000 ~1.50 app work\n");
	cr_expect_eq(folded_count(run_ok("unspool-mux -i in -f folded --weight period"), "work"), 8000);
	cr_expect_eq(folded_count(run_ok("unspool-mux -i in -f folded --weight samples"), "work"), 2);
	expect_contains(run_ok("unspool-mux -i in -f html | grep '^\"cells'"),
			"wxF"); // 4,000 in the page's base 26.
}

Test(counters, a_group_that_never_ran_has_no_counts)
{
	save_with_totals(make_generic_group(true), 0, 0);
	expect_contains(report(""), "c i IPC\n- - -\n");
}

Test(counters, counts_that_samples_lack_are_unknown_except_in_total)
{
	stacks_save(make_generic_group(false), "in");
	expect_contains(report(""), "c i IPC\n2,000 - -\n");
	save_with_totals(make_generic_group(false), 2100, 100);
	expect_contains(report(""),
			"c i IPC\n2,100 4,200 2.00\n\nc i IPC Module Function\n2,000 - - app work\n");
	expect_contains(report("-t 1"), "c i IPC\n1,000 - -\n");
	run_ok("unspool-mux -q -i in -t 1 -o part.unspool && mv part.unspool in");
	expect_contains(report(""), "c i IPC\n1,000 - -\n");
}

Test(counters, those_of_a_tracepoint_go_to_the_user_code_as_its_samples_do)
{
	struct stacks *stacks = stacks_create();
	stacks_add_event(stacks, "i", PERF_COUNT_SW_PAGE_FAULTS)->role = ROLE_COUNTED;
	stacks_group_events(stacks);
	stacks->recording.events.items[0].attr.type = PERF_TYPE_TRACEPOINT;
	stacks_add(stacks, (struct stack_sample){ FRAMES("work", "kernel:schedule"), .tid = 1,
						  .counters = (uint64_t[]){ 1, 70 } });
	stacks_save(stacks, "in");
	expect_contains(report(""), "\n1 70 70.00 app work\n");
}

static bool has_ipc(const char *arch, const char *pmu_8, uint32_t type, uint64_t cycles,
		    uint64_t instructions)
{
	struct stacks *stacks = make_group(type, cycles, instructions, true);
	recording_set_text(&stacks->recording, FEATURE_ARCH, arch);
	struct buffer *pmus = &stacks->recording.features[FEATURE_PMU_MAPPINGS];
	buffer_append_u32(pmus, 1);
	buffer_append_u32(pmus, 8);
	feature_append_string(pmus, pmu_8);
	stacks_save(stacks, "in");
	bool is_in_report = strstr(report(""), "c i IPC\n2,000 3,000 1.50\n");
	const char *page = run_ok("unspool-mux -i in -f html");
	cr_expect_eq(strstr(page, "\"counter\":\"cycles\"") && strstr(page, "\"counter\":\"instructions\""),
		     is_in_report, "the page must agree with the report");
	return is_in_report;
}

Test(counters, ipc_is_known_by_the_raw_codes_of_the_architecture)
{
	cr_expect(has_ipc("aarch64", "armv8_pmuv3", 8, 17, 8));
	cr_expect(has_ipc("aarch64", "kprobe", PERF_TYPE_RAW, 17, 8));
	cr_expect(has_ipc("x86_64", "cpu_atom", 8, 0x3c, 0xc0));
	cr_expect(has_ipc("x86_64", "kprobe", PERF_TYPE_RAW, 0x76, 0xc0));
	cr_expect_not(has_ipc("aarch64", "arm_dsu_0", 8, 17, 8));
	cr_expect_not(has_ipc("x86_64", "kprobe", PERF_TYPE_RAW, 17, 8));
}
