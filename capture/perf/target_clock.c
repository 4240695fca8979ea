#include "capture/perf/target_clock.h"

#include <errno.h>
#include <sys/ioctl.h>

#include "common/system/perf_access.h"

bool target_clock_open(struct target_clock *clock, const struct target *target, bool starts_at_exec,
		       struct error *err)
{
	struct perf_event_attr attr = perf_dummy_attr();
	attr.read_format = PERF_FORMAT_TOTAL_TIME_RUNNING;
	attr.enable_on_exec = starts_at_exec;
	ARRAY_EACH (thread, &target->threads) {
		if (!thread->is_sampled)
			continue;
		attr.inherit = thread->inherits;
		int fd = perf_event_open(&attr, (pid_t)thread->tid, -1, -1, 0);
		if (fd >= 0)
			ARRAY_PUSH(&clock->fds, fd);
		else if (errno != ESRCH)
			return fail(err, "cannot measure the CPU time of thread %u: %s", thread->tid,
				    strerror(errno));
	}
	return true;
}

void target_clock_close(struct target_clock *clock)
{
	ARRAY_EACH (fd, &clock->fds)
		fd_release(fd);
	ARRAY_DEINIT(&clock->fds);
}

void target_clock_switch(const struct target_clock *clock, bool on)
{
	ARRAY_EACH (fd, &clock->fds)
		ioctl(*fd, on ? PERF_EVENT_IOC_ENABLE : PERF_EVENT_IOC_DISABLE, 0);
}

uint64_t target_clock_take_ns(struct target_clock *clock)
{
	uint64_t before_ns = clock->last_reading_ns, sum_ns = 0;
	struct {
		uint64_t value, running_ns;
	} reading;
	ARRAY_EACH (fd, &clock->fds)
		if (read(*fd, &reading, sizeof(reading)) == sizeof(reading))
			sum_ns += reading.running_ns;
	clock->last_reading_ns = MAX(sum_ns, before_ns);
	return clock->last_reading_ns - before_ns;
}
