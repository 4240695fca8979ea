#include "common/system/perf_access.h"

#include <errno.h>
#include <sched.h>
#include <sys/syscall.h>

#include "common/base/files.h"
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

#define LOWER_PARANOID_TO(level) level, "use sudo, or run: sudo sysctl kernel.perf_event_paranoid=" #level

static const struct {
	const char *activity;
	int highest_level; // The highest perf_event_paranoid at which it needs no privilege.
	const char *remedy;
} accesses[] = {
	[ACCESS_OWN_PROCESSES] = { "profiling", LOWER_PARANOID_TO(2) },
	[ACCESS_KERNEL] = { "sampling in the kernel", LOWER_PARANOID_TO(1) },
	[ACCESS_WHOLE_SYSTEM] = { "recording the whole system", LOWER_PARANOID_TO(0) },
};

static void explain_denial(enum perf_access access, int cause, struct system_finding *finding)
{
	int level;
	bool has_level = paranoid_level(&level);
	const struct perf_event_attr harmless = perf_dummy_attr();
	if (!has_level && cause == ENOSYS)
		found(finding, "use one built with CONFIG_PERF_EVENTS",
		      "perf_event_open is not available: this kernel or sandbox has no perf events");
	else if (cause != EACCES && cause != EPERM && cause != ENOSYS)
		found(finding, NULL, "perf_event_open failed: %s", strerror(cause));
	else if (cause == EACCES && has_level && level > 2 && !perf_event_opens(&harmless, -1))
		found(finding, accesses[access].remedy,
		      "%s is denied, since kernel.perf_event_paranoid is %d, at which Debian's and Ubuntu's kernels "
		      "keep perf_event_open for root (on Debian's, CAP_PERFMON is not enough)",
		      accesses[access].activity, level);
	else if (cause == EACCES && has_level && level > accesses[access].highest_level)
		found(finding, accesses[access].remedy,
		      "%s is denied, since perf_event_open needs root or CAP_PERFMON for it while "
		      "kernel.perf_event_paranoid is %d",
		      accesses[access].activity, level);
	else
		found(finding,
		      "start the container with --cap-add PERFMON or --security-opt seccomp=unconfined",
		      "%s is denied (perf_event_open: %s), probably by a container's seccomp filter or a security "
		      "module rather than by kernel.perf_event_paranoid",
		      accesses[access].activity, strerror(cause));
}

bool perf_access_probe(enum perf_access access, struct system_finding *finding)
{
	struct perf_event_attr attr = perf_dummy_attr();
	attr.exclude_kernel = access != ACCESS_KERNEL;
	SCOPED_FD int fd = access == ACCESS_WHOLE_SYSTEM ? perf_event_open(&attr, -1, sched_getcpu(), -1, 0)
							 : perf_event_open(&attr, 0, -1, -1, 0);
	if (fd < 0)
		explain_denial(access, errno, finding);
	return fd >= 0;
}

bool perf_access_check(enum perf_access access, struct error *err)
{
	struct system_finding finding;
	return perf_access_probe(access, &finding) || fail_with_finding(err, &finding);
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

uint32_t perf_max_stack(void)
{
	long long frames = PERF_MAX_STACK_DEPTH;
	read_number_file("/proc/sys/kernel/perf_event_max_stack", &frames);
	return (uint32_t)frames;
}
