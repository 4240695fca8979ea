#include "capture/priority.h"

#include <sched.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "common/base/log.h"
#include "common/base/units.h"

enum { BEST_NICE = -20 };

// The first version of the kernel's struct sched_attr, which only some C libraries declare.
struct sched_attributes {
	uint32_t size, policy;
	uint64_t flags;
	int32_t nice;
	uint32_t priority;
	uint64_t runtime, deadline, period;
};

void priority_raise(void)
{
	if (sched_getscheduler(0) != SCHED_OTHER)
		return; // The user has chosen a policy, as with chrt.
	// Unlike a nice value, this also counts against other cgroups and sessions.
	if (sched_setscheduler(0, SCHED_FIFO, &(struct sched_param){ .sched_priority = 1 }) == 0)
		return;
	if (setpriority(PRIO_PROCESS, 0, BEST_NICE) < 0)
		log_detail("capture is not allowed to raise its priority");
	// Since Linux 6.12, a thread that asks for a short slice takes the CPU as soon as it wakes.
	struct sched_attributes scheduling = { .size = sizeof(scheduling),
					       .policy = SCHED_OTHER,
					       .nice = getpriority(PRIO_PROCESS, 0),
					       .runtime = 100 * NS_PER_US };
	syscall(SYS_sched_setattr, 0, &scheduling, 0);
}
