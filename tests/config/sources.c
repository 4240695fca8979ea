// What each field of a config makes of the plan, and which mistakes are pointed out.
#include "tests/config/parsed.h"

#include "capture/config/cpu_ids.h"

#define STACKS " callstack_sampling {}"

static void expect_plan(const char *config, const char *plan)
{
	struct parsed_config parsed = parse(config);
	expect_text(parsed.error, "");
	expect_text(parsed.plan, plan);
	expect_text(parsed.warnings, "");
}

Test(sources, unset_and_zero_fields_are_left_to_our_defaults)
{
	expect_plan(PERF_SOURCE("timebase { period: 0 frequency: 0 } ring_buffer_pages: 0" STACKS),
		    "{unnamed default} dwarf\n");
}

Test(sources, a_timebase_is_a_counter_a_tracepoint_or_a_raw_event)
{
	expect_plan(PERF_SOURCE("timebase { counter: HW_REF_CPU_CYCLES frequency: 99 }" STACKS),
		    "{ref-cycles 0/9 frequency=99} dwarf\n");
	expect_plan(PERF_SOURCE("timebase { tracepoint { name: 'a/b' filter: 'x == 1' } period: 2 }" STACKS),
		    "{a:b 2/0 tracepoint=a:b filter=x == 1 period=2} dwarf\n");
	expect_plan(PERF_SOURCE("timebase { raw_event { type: 0 config: 17 config1: 2 config2: 3 } }" STACKS),
		    "{raw.0x0.0x11.0x2.0x3 0/17 config1=2 config2=3} dwarf\n");
	expect_plan(PERF_SOURCE("timebase { raw_event { pmu_name: 'cpu' config: 1 } name: 'mine' }" STACKS),
		    "{mine 0/1 pmu=cpu} dwarf\n");
}

Test(sources, followers_have_their_own_modifiers_and_rates_and_need_no_stacks)
{
	expect_plan(
		PERF_SOURCE(
			"timebase { counter: SW_TASK_CLOCK modifiers: EVENT_MODIFIER_COUNT_USERSPACE }"
			"followers { counter: SW_PAGE_FAULTS_MIN modifiers: [2, 3] period: 7 }"
			"followers { tracepoint { name: 'a:b' } frequency: 9 modifiers: 0 } followers {}"),
		"{task-clock:u 1/1 -k -h}{minor-faults:kh 1/5 period=7 -u}{a:b 2/0 tracepoint=a:b frequency=9}"
		"{cpu-clock 1/0}\n");
}

Test(sources, polling_needs_no_stacks_and_sets_no_memory_cap)
{
	expect_plan(
		PERF_SOURCE(
			"timebase { poll_period_ms: 20 counter: SW_CONTEXT_SWITCHES } max_daemon_memory_kb: 1"),
		"{context-switches 1/3} polled poll_ns=20000000\n");
}

Test(sources, stacks_scope_cpus_and_rings_are_taken_over)
{
	expect_plan(
		PERF_SOURCE("callstack_sampling { user_frames: UNWIND_SKIP kernel_frames: true scope {"
			    " target_pid: 1 exclude_pid: 0 target_cmdline: 'a*' exclude_cmdline: '/b'"
			    " additional_cmdline_count: 3 process_shard_count: 4 } } target_cpu: 1"
			    " ignore_open_failure: true ring_buffer_pages: 64 ring_buffer_read_period_ms: 10")
			PERF_SOURCE("callstack_sampling { user_frames: UNWIND_FRAME_POINTER }") PERF_SOURCE(
				"callstack_sampling { user_frames: UNWIND_KERNEL_FRAME_POINTER }"),
		"{unnamed default} kernel lenient ring_pages=64 drain_ns=10000000 cpu=1 pid=1 not_pid=0 program=a*"
		" not_program=/b additional=3 shards=4\n{unnamed default} fp\n{unnamed default} fp\n");
}

Test(sources, the_older_spellings_hold_where_the_newer_are_absent)
{
	expect_plan(
		PERF_SOURCE(
			"all_cpus: true sampling_frequency: 50 kernel_frames: true target_pid: 1 exclude_pid: 2"
			" target_cmdline: 'a' exclude_cmdline: 'b' additional_cmdline_count: 3"),
		"{unnamed default frequency=50} dwarf kernel pid=1 not_pid=2 program=a not_program=b additional=3\n");
	struct parsed_config parsed =
		parse(PERF_SOURCE("timebase { period: 5 } sampling_frequency: 50 target_pid: 1"
				  " callstack_sampling { scope { target_pid: 2 } }"));
	expect_text(parsed.plan, "{unnamed default period=5} dwarf pid=2\n");
	expect_text(parsed.warnings,
		    "c:1: scope hides the target and exclude fields outside it; move them in\n");
}

Test(sources, the_strictest_limits_hold_and_clocks_keep_their_order)
{
	expect_plan(
		PERF_SOURCE("max_daemon_memory_kb: 2 max_enqueued_footprint_kb: 0xffffffffffffffff"
			    " timebase { timestamp_clock: PERF_CLOCK_BOOTTIME }" STACKS)
			PERF_SOURCE(
				"max_daemon_memory_kb: 3 max_enqueued_footprint_kb: 1 unwind_state_clear_period_ms: 4"
				" timebase { timestamp_clock: PERF_CLOCK_REALTIME }" STACKS),
		"{unnamed default} dwarf\n{unnamed default} dwarf\n clock=7 clock=0 memory=2048 queued=1024"
		" clear_ns=4000000");
}

Test(sources, all_share_the_first_shard)
{
	static const char text[] = PERF_SOURCE("callstack_sampling { scope { process_shard_count: 1000 } }")
		PERF_SOURCE("callstack_sampling { kernel_frames: true scope { process_shard_count: 2 } }");
	SCOPED(plan_deinit) struct plan plan = { 0 };
	SCOPED(diagnostics_deinit) struct diagnostics diagnostics = { 0 };
	struct error err;
	cr_assert(config_parse("c", text, strlen(text), &plan, &diagnostics, &err));
	const struct scope_rules *first = &plan.sources.items[0].scope,
				 *second = &plan.sources.items[1].scope;
	cr_expect_eq(second->shard_count, 1000);
	cr_expect_eq(second->chosen_shard, first->chosen_shard);
	cr_expect_lt(first->chosen_shard, 1000);
	cr_expect(first->excludes_kernel_threads && !second->excludes_kernel_threads);
}

Test(sources, each_scheduling_event_becomes_one_source_without_stacks)
{
	expect_plan(
		"data_sources { config { name: 'linux.process_stats' } }"
		"data_sources { config { name: 'linux.ftrace' ftrace_config { drain_period_ms: 5"
		" ftrace_events: ['sched/sched_switch', 'sched_waking', 'sched_switch'] } } }",
		"{ftrace:sched_switch 2/0 tracepoint=sched:sched_switch period=1} sched drain_ns=5000000\n"
		"{context switches 1/9 period=1} sched\n"
		"{ftrace:sched_waking 2/0 tracepoint=sched:sched_waking period=1} sched drain_ns=5000000\n"
		" all_processes=1");
	cr_expect_eq(
		count_lines(
			parse("data_sources { config { name: 'linux.ftrace' ftrace_config { ftrace_events: 'sched/*' } } }")
				.plan),
		9);
}

Test(sources, hidden_events_hidden_rates_and_missing_stacks_get_warnings)
{
	struct parsed_config parsed =
		parse(PERF_SOURCE("timebase { counter: SW_CPU_CLOCK period: 1 frequency: 2 }\n"
				  "followers { counter: SW_PAGE_FAULTS tracepoint { name: 'a/b' } }" STACKS)
			      PERF_SOURCE("timebase { tracepoint { name: 'a/b' } raw_event {} }"));
	expect_text(parsed.plan,
		    "{cpu-clock 1/0 period=1}{page-faults 1/2} dwarf\n{a:b 2/0 tracepoint=a:b}\n");
	expect_text(
		parsed.warnings,
		"c:2: in this timebase the period hides the frequency; keep one\n"
		"c:3: in this follower the counter hides the tracepoint; keep one. A follower only counts: for "
		"stacks at this event, give it a data source of its own, or a period\n"
		"c:6: in this timebase the tracepoint hides the raw_event; keep one\n"
		"c:5: the samples of a:b will have no stacks; add callstack_sampling {} to its perf_event_config\n");
}

Test(sources, an_invalid_one_is_a_warning_beside_others_and_an_error_alone)
{
	static const char *const cases[][2] = {
		{ "timebase { counter: UNKNOWN_COUNTER }", "UNKNOWN_COUNTER is not an event" },
		{ "timebase { tracepoint { name: 'a/' } }",
		  "the tracepoint name \"a/\" is not of the form \"group/event\"" },
		{ "followers { raw_event {} }", "a raw_event needs either type or pmu_name, and not both" },
		{ "followers { raw_event { type: 0 pmu_name: 'a' } }",
		  "a raw_event needs either type or pmu_name, and not both" },
		{ "timebase { raw_event { pmu_name: '../a' } }", "\"../a\" is not the name of a PMU" },
		{ "ring_buffer_pages: 3", "ring_buffer_pages is 3, which is not a power of two" },
		{ "timebase { poll_period_ms: 1 }" STACKS,
		  "poll_period_ms cannot be combined with callstack_sampling" },
		{ "timebase { poll_period_ms: 1 } followers { period: 1 }",
		  "with poll_period_ms, a follower cannot have a period or frequency" },
		{ "cpuid: 'none'", "no CPU here matches its cpuid (only arm64 CPUs have one)" },
	};
	for (size_t i = 0; i < COUNT_OF(cases); i++) {
		const char *invalid = text_of(PERF_SOURCE("%s max_daemon_memory_kb: 1"), cases[i][0]);
		const char *message = text_of("c:1: this source cannot start: %s", cases[i][1]);
		expect_text(parse(invalid).error, message);
		struct parsed_config parsed = parse(text_of("%s" PERF_SOURCE(STACKS), invalid));
		expect_text(parsed.plan, "{unnamed default} dwarf\n");
		expect_text(parsed.warnings, text_of("%s\n", message));
	}
}

Test(sources, cpuid_selects_arm64_cores_by_prefix)
{
	static const char core[] =
		"processor\t: %d\nBogoMIPS\t: 48.00\nCPU implementer\t: 0x41\nCPU architecture: 8\n"
		"CPU variant\t: 0x0\nCPU part\t: %s\nCPU revision\t: 12\n\n";
	const char *cpuinfo = text_of("%s%s%s", text_of(core, 0, "0xd03"), text_of(core, 1, "0xd08"),
				      text_of(core, 12, "0xd0b"));
	number_list cpus = { 0 };
	cpus_with_id(cpuinfo, (char *[]){ "41d08", "41d0b0c" }, 2, &cpus);
	cr_assert_eq(cpus.count, 2);
	cr_expect_eq(cpus.items[0], 1);
	cr_expect_eq(cpus.items[1], 12);
	ARRAY_DEINIT(&cpus);
}
