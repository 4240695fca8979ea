#include "capture/priority.h"

#include <sched.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "common/base/log.h"
#include "common/base/units.h"

#define LONG_PASS_NS NS_PER_MS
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

void priority_adjust(struct priority *priority, uint64_t pass_start, bool has_queue_grown)
{
	if (!priority->may_be_realtime)
		return;
	if (has_queue_grown && clock_ns(CLOCK_MONOTONIC) - pass_start >= LONG_PASS_NS) {
		if (priority->lowered_until || take_short_slices(MAKING_WAY_NICE))
			priority->lowered_until = pass_start + MAKE_WAY_FOR_NS;
	} else if (priority->lowered_until && pass_start >= priority->lowered_until) {
		become_realtime();
		priority->lowered_until = 0;
	}
}
