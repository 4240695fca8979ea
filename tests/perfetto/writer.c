// What the Perfetto writer makes of synthetic streams.
#include "common/base/units.h"
#include "tests/perfetto/decoded.h"
#include "tests/support/stacks.h"

#define ADD(stacks, ...) stacks_add(stacks, (struct stack_sample){ __VA_ARGS__ })

static struct decoded convert(struct stacks *stacks, const char *options)
{
	stacks_save(stacks, "in");
	run_ok("unspool-mux -q -i in -o out.pftrace %s", options);
	return decode_trace("out.pftrace");
}

static void add_clocks(struct stacks *stacks, uint64_t monotonic, uint64_t boottime)
{
	Unspool__Clocks clocks = { PROTOBUF_C_MESSAGE_INIT(&unspool__clocks__descriptor),
				   .has_monotonic = true, .monotonic = monotonic, .has_boottime = true,
				   .boottime = boottime };
	stacks_note(stacks,
		    &(Note){ PROTOBUF_C_MESSAGE_INIT(&unspool__note__descriptor), .has_time = true,
			     .time = monotonic, .body_case = UNSPOOL__NOTE__BODY_CLOCKS, .clocks = &clocks });
}

static void add_process(struct stacks *stacks, uint32_t pid, uint32_t parent, const char *line, size_t size)
{
	Unspool__Process process = { PROTOBUF_C_MESSAGE_INIT(&unspool__process__descriptor),
				     .has_pid = true,
				     .pid = pid,
				     .has_parent_pid = true,
				     .parent_pid = parent,
				     .has_command_line = true,
				     .command_line = { size, (uint8_t *)line } };
	stacks_note(stacks, &(Note){ PROTOBUF_C_MESSAGE_INIT(&unspool__note__descriptor),
				     .body_case = UNSPOOL__NOTE__BODY_PROCESS, .process = &process });
}

Test(writer, stacks_hold_inlined_and_kernel_frames_with_lines_and_are_defined_once)
{
	struct stacks *stacks = stacks_create();
	ADD(stacks, FRAMES("main", "inline:step", "kernel:read"), .pid = 7, .repeat = 2);
	ADD(stacks, FRAMES("lib:caf\xe9"), .pid = 7, .end = END_NO_UNWIND_INFO);
	ADD(stacks, .pid = 7, .end = END_SHED);
	ADD(stacks, .pid = 7, .end = END_NO_USER_STACK);
	struct decoded trace = convert(stacks, "");
	expect_text(trace.samples, "cpu-clock=1000000 cpu0 7/7 main;step;read\n"
				   "cpu-clock=2000000 cpu0 7/7 main;step;read\n"
				   "cpu-clock=3000000 cpu0 7/7 [incomplete:no_unwind_info];caf\ufffd error3\n"
				   "cpu-clock=4000000 cpu0 7/7 [incomplete:shed] error2\n"
				   "cpu-clock=5000000 cpu0 7/7 [no stack]\n");
	expect_text(trace.frames, "read /kernel+0x0 app.c:10\n"
				  "step /bin/app+0x110 app.h:20\n"
				  "main /bin/app+0x110 app.c:10\n"
				  "caf\ufffd /lib/libdemo.so+0x310 app.c:10\n"
				  "[incomplete:no_unwind_info] +0x0 :0\n"
				  "[incomplete:shed] +0x0 :0\n"
				  "[no stack] +0x0 :0\n");
	expect_text(trace.mappings,
		    "/kernel 0x0 0\n/bin/app 0x10000000 20\n/lib/libdemo.so 0x20000000 20\n 0x0 0\n");
}

static struct stacks *three_sources(void)
{
	struct stacks *stacks = stacks_create();
	stacks_add_event(stacks, "faults", PERF_COUNT_SW_PAGE_FAULTS);
	stacks_add_event(stacks, "faults", PERF_COUNT_SW_PAGE_FAULTS);
	ADD(stacks, FRAMES("main"), .pid = 7);
	ADD(stacks, FRAMES("main"), .pid = 7, .event = 1, .period = 5);
	ADD(stacks, FRAMES("main"), .pid = 7, .event = 1, .cpu = 1);
	ADD(stacks, FRAMES("main"), .pid = 7, .event = 2);
	ADD(stacks, FRAMES("main"), .pid = 7, .event = 1, .period = 2);
	return stacks;
}

Test(writer, each_source_is_a_session_with_its_own_name_and_totals_for_each_cpu)
{
	expect_text(convert(three_sources(), "").samples,
		    "cpu-clock=1000000 cpu0 7/7 main\nfaults=5 cpu0 7/7 main\n"
		    "faults=1 cpu1 7/7 main\nfaults#2=1 cpu0 7/7 main\n"
		    "faults=7 cpu0 7/7 main\n");
	expect_text(convert(three_sources(), "--event cpu-clock").samples,
		    "cpu-clock=1000000 cpu0 7/7 main\n");
}

static struct stacks *group_of_three(enum event_role leader_role)
{
	struct stacks *stacks = stacks_create();
	stacks_add_event(stacks, "switches", PERF_COUNT_SW_CONTEXT_SWITCHES);
	stacks_add_event(stacks, "faults", PERF_COUNT_SW_PAGE_FAULTS)->role = ROLE_COUNTED;
	stacks->recording.events.items[0].role = leader_role;
	stacks_group_events(stacks);
	ADD(stacks, .pid = 7, .counters = (uint64_t[]){ 10, 1, 100 });
	return stacks;
}

Test(writer, a_follower_that_fires_has_a_session_with_the_whole_groups_values)
{
	struct stacks *stacks = group_of_three(ROLE_SAMPLED);
	ADD(stacks, .pid = 7, .event = 1, .counters = (uint64_t[]){ 15, 2, 101 });
	expect_text(
		convert(stacks, "").samples,
		"cpu-clock=10 switches=1 faults=100 cpu0 7/7 [no stack]\nswitches=2 cpu-clock=15 faults=101 cpu0 7/7 [no stack]\n");
}

Test(writer, polled_counts_are_samples_without_a_task)
{
	struct stacks *stacks = stacks_create();
	stacks->recording.events.items[0].role = ROLE_POLLED;
	stacks_group_events(stacks);
	ADD(stacks, .pid = UINT32_MAX, .cpu = 1, .counters = (uint64_t[]){ 42 });
	struct decoded trace = convert(stacks, "");
	expect_text(trace.samples, "cpu-clock=42 cpu1 0/0 [no stack]\n");
	expect_text(trace.tasks, "");
}

// Importers that ignore these fields cannot vouch for their numbers.
Test(writer, followers_and_lines_have_perfettos_field_numbers)
{
	struct stacks *stacks = group_of_three(ROLE_SAMPLED);
	ADD(stacks, FRAMES("main"), .pid = 7, .counters = (uint64_t[]){ 11, 2, 101 });
	convert(stacks, "");
	const char *bytes = run_ok("od -An -v -tx1 out.pftrace | tr -d '\\n'");
	expect_contains(bytes, "22 08 22 06 66 61 75 6c 74 73"); // followers { name: "faults" }
	expect_contains(bytes, "30 0b 38 02 38 65");    // timebase_count, and follower_counts unpacked.
	expect_contains(bytes, "20 90 02 28 14 30 0a"); // rel_pc, source_path_iid, line_number.
}

Test(writer, off_cpu_time_adds_up_with_its_blocked_and_runnable_parts)
{
	struct stacks *stacks = stacks_create();
	stacks_add_event(stacks, "off-cpu", PERF_COUNT_SW_CONTEXT_SWITCHES)->role = ROLE_OFF_CPU;
	ADD(stacks, FRAMES("nap"), .pid = 7, .event = 1, .period = 30, .repeat = 2,
	    .off_cpu = &(struct wait_tail){ .blocked_ns = 20, .runnable_ns = 10 });
	expect_text(
		convert(stacks, "").samples,
		"off-cpu=30 blocked=20 runnable=10 cpu0 7/7 nap\noff-cpu=60 blocked=40 runnable=20 cpu0 7/7 nap\n");
}

Test(writer, a_restart_defines_everything_anew_and_the_counts_go_on)
{
	struct stacks *stacks = stacks_create();
	ADD(stacks, FRAMES("main", "first"), .pid = 7);
	stacks_restart(stacks);
	ADD(stacks, FRAMES("other", "main"), .pid = 7);
	struct decoded trace = convert(stacks, "");
	expect_text(trace.samples,
		    "cpu-clock=1000000 cpu0 7/7 main;first\ncpu-clock=2000000 cpu0 7/7 other;main\n");
	cr_expect_eq(count_lines(trace.mappings), 2);
}

Test(writer, tasks_are_named_through_fork_exec_and_renaming)
{
	struct stacks *stacks = stacks_create();
	add_process(stacks, 7, 1, "/bin/sh\0-c\0\xff", 12);
	stacks_thread(stacks, 7, 7, "sh");
	stacks_thread(stacks, 5, 5, "never sampled");
	ADD(stacks, .pid = 7, .repeat = 2);
	stacks_sideband(stacks, (struct sideband){ PERF_RECORD_FORK, .pid = 8, .tid = 8, .task = { 7, 7 } });
	ADD(stacks, .pid = 8);
	stacks_sideband(stacks, (struct sideband){ PERF_RECORD_COMM, PERF_RECORD_MISC_COMM_EXEC, .pid = 8,
						   .tid = 8, .comm = { "app", true } });
	add_process(stacks, 8, 1, "./app", 6);
	stacks_thread(stacks, 8, 9, "worker");
	ADD(stacks, .pid = 8, .tid = 9);
	stacks_thread(stacks, 8, 9, "idler");
	ADD(stacks, .pid = 8, .tid = 9);
	ADD(stacks, .pid = 20, .tid = 21);
	expect_text(convert(stacks, "").tasks, "process 7 of 1: /bin/sh|-c|\ufffd\nthread 7/7 sh\n"
					       "process 8 of 7: sh\nthread 8/8 sh\n"
					       "process 8 of 7: ./app\nthread 8/9 worker\nthread 8/9 idler\n"
					       "thread 20/21 unnamed\n");
}

Test(writer, a_living_process_keeps_its_command_line_while_thousands_come_and_go)
{
	struct stacks *stacks = stacks_create();
	stacks_thread(stacks, 7, 7, "make");
	add_process(stacks, 7, 1, "/bin/make", 10);
	for (uint32_t pid = 100; pid < 3100; pid++) {
		stacks_sideband(stacks, (struct sideband){ PERF_RECORD_FORK, .pid = pid, .tid = pid,
							   .task = { 7, 7 } });
		ADD(stacks, .pid = 7, .time = stacks->time + NS_PER_SECOND);
		stacks_sideband(stacks, (struct sideband){ PERF_RECORD_EXIT, .pid = pid, .tid = pid,
							   .task = { 7, 7 } });
	}
	expect_text(convert(stacks, "").tasks, "process 7 of 1: /bin/make\nthread 7/7 make\n");
}

Test(writer, times_become_boottime_and_keep_their_order)
{
	struct stacks *stacks = stacks_create();
	recording_set_text(&stacks->recording, FEATURE_OS_RELEASE, "6.1.0");
	recording_set_text(&stacks->recording, FEATURE_ARCH, "x86_64");
	add_clocks(stacks, 100, 1100);
	ADD(stacks, .pid = 7, .time = 199);
	add_clocks(stacks, 200, 1190); // Read a little apart.
	ADD(stacks, .pid = 7, .time = 201);
	ADD(stacks, .pid = 7, .time = 250);
	add_clocks(stacks, 300, 9300); // After a suspend.
	ADD(stacks, .pid = 7, .time = 301);
	struct decoded trace = convert(stacks, "");
	expect_text(trace.times, "1199 1199 1240 9301");
	expect_text(trace.clocks, "6=1100 3=100\n6=1190 3=200\n6=9300 3=300\n");
	expect_text(trace.system, "Linux 6.1.0 x86_64");
}

Test(writer, a_recording_without_snapshots_keeps_its_times)
{
	struct stacks *stacks = stacks_create();
	ADD(stacks, .pid = 7, .time = 500, .repeat = 2);
	struct decoded trace = convert(stacks, "");
	expect_text(trace.times, "500 1000500");
	expect_text(trace.clocks, "6=500\n");
}

Test(writer, losses_and_the_memory_cap_are_recorded)
{
	struct stacks *stacks = stacks_create();
	stacks_add_event(stacks, "faults", PERF_COUNT_SW_PAGE_FAULTS);
	stacks_sideband(stacks, (struct sideband){ PERF_RECORD_LOST, .cpu = 1, .lost.count = 3 });
	Unspool__Counts counts = { PROTOBUF_C_MESSAGE_INIT(&unspool__counts__descriptor),
				   .has_event = true,
				   .event = 1,
				   .has_lost_queue = true,
				   .lost_queue = 4,
				   .has_filtered = true,
				   .filtered = 50 };
	stacks_note(stacks, &(Note){ PROTOBUF_C_MESSAGE_INIT(&unspool__note__descriptor),
				     .body_case = UNSPOOL__NOTE__BODY_COUNTS, .counts = &counts });
	stacks_save_ending(stacks, "in", UNSPOOL__END__OUTCOME__MEMORY_CAP, "over the cap");
	cr_expect_eq(run("unspool-mux -q -i in -o out.pftrace").status, 1);
	expect_text(decode_trace("out.pftrace").samples,
		    "cpu-clock lost 3 cpu1\nfaults lost 4 cpu0\ncpu-clock guardrail\n");
}

Test(writer, each_rotated_file_stands_alone)
{
	struct stacks *stacks = stacks_create();
	add_clocks(stacks, stacks->time, stacks->time + 5);
	stacks_thread(stacks, 7, 7, "app");
	ADD(stacks, FRAMES("main"), .pid = 7, .time = NS_PER_SECOND);
	ADD(stacks, FRAMES("main"), .pid = 7, .time = 5 * NS_PER_SECOND / 2);
	stacks_save(stacks, "in");
	run_ok("mkdir out && unspool-mux -q -i in -o out/t.pftrace --rotate 1s && files=(out/*) && "
	       "[ ${#files[@]} = 2 ] && mv ${files[1]} last");
	struct decoded trace = decode_trace("last");
	expect_text(trace.samples, "cpu-clock=1000000 cpu0 7/7 main\n");
	expect_text(trace.times, "2500000005");
	expect_text(trace.tasks, "process 7 of 0: app\nthread 7/7 app\n");
}
