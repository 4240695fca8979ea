#include "common/stream/rotation.h"

#include <signal.h>

// Records that are still on their way here belong before the cut. If the latest is further than this from the
// present, the recording has another clock or is not live.
#define LONGEST_DELAY_NS (10 * NS_PER_SECOND)

static sigset_t rotation_signal(void)
{
	sigset_t set;
	sigemptyset(&set);
	sigaddset(&set, SIGUSR2);
	return set;
}

void rotation_block_signal(void)
{
	const sigset_t set = rotation_signal();
	sigprocmask(SIG_BLOCK, &set, NULL);
}

void rotation_heed_signal(struct rotation *rotation)
{
	const sigset_t set = rotation_signal();
	if (!rotation->period_end || sigtimedwait(&set, NULL, &(struct timespec){ 0 }) < 0)
		return;
	uint64_t now = clock_ns(CLOCK_MONOTONIC), soonest = rotation->last_time + 1;
	rotation->period_end = MIN(rotation->period_end, now - soonest < LONGEST_DELAY_NS ? now : soonest);
}
