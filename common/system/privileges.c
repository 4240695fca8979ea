#include "common/system/privileges.h"

#include <linux/capability.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#include "common/base/files.h"
#include "common/base/memory.h"
#include "common/base/units.h"

bool has_capability(int capability)
{
	struct __user_cap_header_struct header = { .version = _LINUX_CAPABILITY_VERSION_3 };
	struct __user_cap_data_struct sets[_LINUX_CAPABILITY_U32S_3] = { 0 };
	return syscall(SYS_capget, &header, sets) == 0 &&
	       (sets[capability / 32].effective >> capability % 32 & 1);
}

bool paranoid_level(int *level)
{
	long long value;
	if (!read_number_file("/proc/sys/kernel/perf_event_paranoid", &value))
		return false;
	*level = (int)value;
	return true;
}

uint64_t lock_budget_bytes(void)
{
	int level;
	struct rlimit limit = { 0 };
	getrlimit(RLIMIT_MEMLOCK, &limit);
	if (has_capability(CAP_IPC_LOCK) || limit.rlim_cur == RLIM_INFINITY ||
	    (paranoid_level(&level) && level < 0))
		return UINT64_MAX;
	long long kb_per_cpu = 0;
	read_number_file("/proc/sys/kernel/perf_event_mlock_kb", &kb_per_cpu);
	return (uint64_t)kb_per_cpu * KIB * (uint64_t)sysconf(_SC_NPROCESSORS_ONLN) + limit.rlim_cur;
}

bool is_in_first_pid_namespace(void)
{
	const ino_t first_namespace_inode = 0xeffffffc; // Fixed by the kernel.
	struct stat status;
	return stat("/proc/self/ns/pid", &status) < 0 || status.st_ino == first_namespace_inode;
}
