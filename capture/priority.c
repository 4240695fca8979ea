#include "capture/priority.h"

#include <sched.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "common/base/log.h"
#include "common/base/memory.h"
#include "common/base/units.h"

#define ORDINARY_QUEUE_BYTES (8 * MIB) // Records that wait for their round to end take up to about this.
#define MAKE_WAY_FOR_NS (250 * NS_PER_MS)
enum { BEST_NICE = -20, MAKING_WAY_NICE = -5 };

// The first version of the kernel's struct sched_attr, which only some C libraries declare.
struct sched_attributes {
	uint32_t size, policy;
	uint64_t flags;
	int32_t nice;
	uint32_t priority;
	uint64_t runtime, deadline, period;
};

// Unlike a nice value, this also counts against other cgroups and sessions.
static bool become_realtime(void)
{
	return sched_setscheduler(0, SCHED_FIFO, &(struct sched_param){ .sched_priority = 1 }) == 0;
}

// Since Linux 6.12, a thread that asks for a short slice takes the CPU as soon as it wakes.
static bool take_short_slices(int nice)
{
	struct sched_attributes scheduling = {
		.size = sizeof(scheduling), .policy = SCHED_OTHER, .nice = nice, .runtime = 100 * NS_PER_US
	};
	return syscall(SYS_sched_setattr, 0, &scheduling, 0) == 0;
}

void priority_raise(struct priority *priority)
{
	if (sched_getscheduler(0) != SCHED_OTHER)
		return; // The user has chosen a policy, as with chrt.
	if ((priority->may_be_realtime = become_realtime()))
		return;
	if (setpriority(PRIO_PROCESS, 0, BEST_NICE) < 0)
		log_detail("capture is not allowed to raise its priority");
	take_short_slices(getpriority(PRIO_PROCESS, 0));
}

// If capture mostly sleeps, it is other programs that hold up the unwinders. Making way would not help them,
// and would let the rings overflow.
static bool starves_unwinders(struct pass_figures before, struct pass_figures pass)
{
	return pass.queue_bytes > MAX(before.queue_bytes, ORDINARY_QUEUE_BYTES) &&
	       pass.end - pass.start > pass.start - before.end;
}

static bool is_making_way(const struct priority *priority)
{
	return priority->last_pass.end < priority->make_way_until;
}

bool priority_note_pass(struct priority *priority, struct pass_figures pass)
{
	if (starves_unwinders(priority->last_pass, pass))
		priority->make_way_until = pass.end + MAKE_WAY_FOR_NS;
	priority->last_pass = pass;
	return is_making_way(priority);
}

void priority_adjust(struct priority *priority, struct pass_figures pass)
{
	bool was_making_way = is_making_way(priority);
	if (!priority->may_be_realtime || priority_note_pass(priority, pass) == was_making_way)
		return;
	if (was_making_way)
		become_realtime();
	else
		take_short_slices(MAKING_WAY_NICE);
}
