#include "tests/mux/streams.h"

#include "common/base/units.h"
#include "tests/support/shell.h"
#include "tests/support/stacks.h"

void save_small_stream(void)
{
	struct stacks *stacks = stacks_create();
	stacks_thread(stacks, 10, 10, "app");
	stacks_add(stacks,
		   (struct stack_sample){ FRAMES("main", "work", "inline:step"), .tid = 10, .repeat = 3 });
	stacks_add(stacks, (struct stack_sample){ FRAMES("main", "kernel:read"), .tid = 10, .cpu = 1 });
	stacks_save(stacks, "in");
}

static void add_clocks(struct stacks *stacks)
{
	Unspool__Clocks clocks = UNSPOOL__CLOCKS__INIT;
	clocks.has_realtime = clocks.has_monotonic = true;
	clocks.realtime = 1704164645 * NS_PER_SECOND;
	clocks.monotonic = NS_PER_SECOND;
	Note note = UNSPOOL__NOTE__INIT;
	note.has_time = true;
	note.time = NS_PER_SECOND;
	note.body_case = UNSPOOL__NOTE__BODY_CLOCKS;
	note.clocks = &clocks;
	stacks_note(stacks, &note);
}

void save_long_stream(unsigned seconds)
{
	struct stacks *stacks = stacks_create();
	add_clocks(stacks);
	stacks->time = NS_PER_SECOND;
	stacks_thread(stacks, 10, 10, "app");
	stacks_thread(stacks, 10, 11, "helper");
	for (unsigned step = 0; step < seconds * 10; step++) {
		if (step == 15)
			stacks_restart(stacks);
		stacks_add(stacks, (struct stack_sample){
					   FRAMES("main", text_of("lib:step%u", step)), .pid = 10, .tid = 11,
					   .time = NS_PER_SECOND + step * 100 * NS_PER_MS, .repeat = 100 });
	}
	stacks_save(stacks, "in");
}

void save_varied_stream(void)
{
	struct stacks *stacks = stacks_create();
	stacks_add_event(stacks, "off-cpu", PERF_COUNT_SW_CONTEXT_SWITCHES)->role = ROLE_OFF_CPU;
	add_clocks(stacks);
	stacks->time = NS_PER_SECOND;
	stacks_thread(stacks, 10, 10, "a b;c\n<&\"\xe2\x82");
	stacks_add(stacks, (struct stack_sample){ FRAMES("main", "f;\n\x1b[2J\xff", "inline:g"), .tid = 10 });
	stacks_thread(stacks, 10, 10, " #renamed");
	stacks_add(stacks, (struct stack_sample){ FRAMES("jit:hot"), .tid = 10, .end = END_BAD_FRAME });
	stacks_sideband(stacks, (struct sideband){ PERF_RECORD_LOST, .pid = 10, .tid = 10, .lost.count = 7 });
	stacks_restart(stacks);
	const struct wait_tail off_cpu = { 4000, 1000, 20, 21, "wa\nker" };
	stacks_add(stacks,
		   (struct stack_sample){ FRAMES("main", "lib:nap", "kernel:schedule"), .event = 1, .tid = 10,
					  .period = 5000, .is_guessed = true, .off_cpu = &off_cpu,
					  .waker_frames = FRAMES("main", "kernel:wake") });
	stacks_add(stacks, (struct stack_sample){ .tid = 99, .end = END_NO_USER_STACK });
	stacks_save(stacks, "in");
}
