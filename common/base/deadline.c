#include "common/base/deadline.h"

#include <signal.h>
#include <time.h>

#include "common/base/units.h"

#define ECHO_NS (50 * NS_PER_MS)

static timer_t killer;
static bool has_killer, is_set;
static uint64_t first_time;

void deadline_prepare(void)
{
	struct sigevent event = { .sigev_notify = SIGEV_SIGNAL, .sigev_signo = SIGKILL };
	has_killer = timer_create(CLOCK_MONOTONIC, &event, &killer) == 0;
}

bool deadline_note_signal(void)
{
	uint64_t now = clock_ns(CLOCK_MONOTONIC);
	first_time = first_time ?: now;
	if (now - first_time < ECHO_NS)
		return false;
	const struct itimerspec once = { .it_value = { DEADLINE_MS / 1000, DEADLINE_MS % 1000 * NS_PER_MS } };
	if (has_killer && !is_set)
		timer_settime(killer, 0, &once, NULL);
	return is_set = true;
}
