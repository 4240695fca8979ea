#include "common/system/perf_access.h"

#include <errno.h>
#include <sched.h>
#include <sys/syscall.h>

#include "common/base/error.h"
#include "common/base/memory.h"
#include "common/system/privileges.h"

int perf_event_open(const struct perf_event_attr *attr, pid_t pid, int cpu, int group_fd, unsigned long flags)
{
	struct perf_event_attr copy = *attr; // The kernel overwrites the size when it refuses it.
	return (int)syscall(SYS_perf_event_open, &copy, pid, cpu, group_fd, flags | PERF_FLAG_FD_CLOEXEC);
}

bool perf_event_opens(const struct perf_event_attr *attr, int cpu)
{
	SCOPED_FD int fd = perf_event_open(attr, 0, cpu, -1, 0);
	return fd >= 0;
}

struct perf_event_attr perf_dummy_attr(void)
{
	return (struct perf_event_attr){ .type = PERF_TYPE_SOFTWARE,
					 .size = PERF_ATTR_SIZE_VER5,
					 .config = PERF_COUNT_SW_DUMMY,
					 .disabled = true,
					 .exclude_kernel = true,
					 .exclude_hv = true };
}

static const struct {
	const char *activity;
	int highest_level; // Of perf_event_paranoid, at which anyone may.
} accesses[] = {
	[ACCESS_OWN_PROCESSES] = { "profiling", 2 },
	[ACCESS_KERNEL] = { "sampling in the kernel", 1 },
	[ACCESS_WHOLE_SYSTEM] = { "recording the whole system", 0 },
};

static bool explain_denial(enum perf_access access, int cause, struct error *err)
{
	int level;
	if (!paranoid_level(&level) && cause == ENOSYS)
		return fail(err,
			    "perf_event_open is not available: this kernel or sandbox has no perf events "
			    "(CONFIG_PERF_EVENTS)");
	if (cause != EACCES && cause != EPERM && cause != ENOSYS)
		return fail(err, "perf_event_open failed: %s", strerror(cause));
	if (cause == EACCES && paranoid_level(&level) && level > accesses[access].highest_level)
		return fail(err,
			    "%s is denied, since perf_event_open needs root or CAP_PERFMON for it while "
			    "kernel.perf_event_paranoid is %d; use sudo, or run: sudo sysctl "
			    "kernel.perf_event_paranoid=%d",
			    accesses[access].activity, level, accesses[access].highest_level);
	return fail(
		err,
		"%s is denied (perf_event_open: %s), probably by a container's seccomp filter or a security "
		"module rather than by kernel.perf_event_paranoid; start the container with --cap-add PERFMON "
		"or --security-opt seccomp=unconfined",
		accesses[access].activity, strerror(cause));
}

bool perf_access_check(enum perf_access access, struct error *err)
{
	struct perf_event_attr attr = perf_dummy_attr();
	attr.exclude_kernel = access != ACCESS_KERNEL;
	SCOPED_FD int fd = access == ACCESS_WHOLE_SYSTEM ? perf_event_open(&attr, -1, sched_getcpu(), -1, 0)
							 : perf_event_open(&attr, 0, -1, -1, 0);
	return fd >= 0 || explain_denial(access, errno, err);
}

bool perf_can_sample_cycles(int cpu)
{
	struct perf_event_attr attr = perf_dummy_attr();
	attr.type = PERF_TYPE_HARDWARE;
	attr.config = PERF_COUNT_HW_CPU_CYCLES;
	attr.sample_period = 1000000;
	return perf_event_opens(&attr, cpu);
}

bool perf_can_defer_call_chains(void)
{
	struct perf_event_attr attr = perf_dummy_attr();
	attr_set_flag(&attr, ATTR_DEFER_CALLCHAIN, true);
	attr_set_flag(&attr, ATTR_DEFER_OUTPUT, true);
	return perf_event_opens(&attr, -1);
}
