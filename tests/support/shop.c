#include "tests/support/shop.h"

#include "common/base/units.h"
#include "tests/support/stacks.h"

enum { CPU, FAULTS, OFF_CPU };

static void add_cpu_samples(struct stacks *stacks)
{
	const struct stack_sample samples[] = {
		{ FRAMES("main", "serve", "inline:parse"), .tid = 10, .repeat = 40 },
		{ FRAMES("main", "serve", "lib:read", "kernel:sys_read"), .tid = 10, .repeat = 20 },
		{ FRAMES("work", "pack", "pack", "lib:copy"), .pid = 10, .tid = 11, .repeat = 25 },
		{ FRAMES("lib:copy"), .pid = 10, .tid = 11, .repeat = 5, .end = END_DUMP_EXHAUSTED },
		{ FRAMES("run", "jit:hot"), .tid = 20, .repeat = 10 },
	};
	for (size_t i = 0; i < COUNT_OF(samples); i++)
		stacks_add(stacks, samples[i]);
}

static void add_other_samples(struct stacks *stacks)
{
	const struct wait_tail woken = { 20 * NS_PER_MS, 10 * NS_PER_MS, 10, 11, "packer" };
	const struct wait_tail preempted = { 0, 10 * NS_PER_MS, UINT32_MAX, UINT32_MAX };
	const struct stack_sample samples[] = {
		{ FRAMES("work", "pack"), FAULTS, 10, 11, .period = 100, .repeat = 2 },
		{ FRAMES("main", "serve", "inline:parse"), FAULTS, 10, .period = 600 },
		{ FRAMES("main", "serve", "lib:read"), OFF_CPU, 10, .period = 30 * NS_PER_MS,
		  .off_cpu = &woken,
		  .waker_frames = FRAMES("work", "pack", "kernel:pipe_write", "kernel:try_to_wake_up") },
		{ FRAMES("work", "pack"), OFF_CPU, 10, 11, .period = 10 * NS_PER_MS, .off_cpu = &preempted },
	};
	for (size_t i = 0; i < COUNT_OF(samples); i++)
		stacks_add(stacks, samples[i]);
}

void save_shop_profile(const char *name)
{
	struct stacks *stacks = stacks_create();
	stacks_add_event(stacks, "page-faults", PERF_COUNT_SW_PAGE_FAULTS)->attr.freq = 1;
	stacks_add_event(stacks, "off-cpu", PERF_COUNT_SW_CONTEXT_SWITCHES)->role = ROLE_OFF_CPU;
	stacks->time = NS_PER_SECOND; // The threads are named at the time of the first sample.
	stacks_thread(stacks, 10, 10, "shop");
	stacks_thread(stacks, 10, 11, "packer");
	stacks_thread(stacks, 20, 20, "node");
	stacks->time -= NS_PER_MS;
	add_cpu_samples(stacks);
	stacks_restart(stacks);
	add_other_samples(stacks);
	stacks_save(stacks, name);
}
