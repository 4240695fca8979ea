#include "common/system/confinement.h"

#include <errno.h>
#include <fcntl.h>
#include <grp.h>
#include <linux/capability.h>
#include <linux/openat2.h>
#include <seccomp.h>
#include <string.h>
#include <sys/fsuid.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

#include "common/base/error.h"
#include "common/base/files.h"
#include "common/base/memory.h"
#include "common/system/privileges.h"

enum { NOBODY = 65534 };

#define BIT(capability) (UINT64_C(1) << (capability))
// Enough to read, create and replace files in anyone's folders, as root expects of a program.
#define FILE_CAPABILITIES (BIT(CAP_DAC_OVERRIDE) | BIT(CAP_DAC_READ_SEARCH) | BIT(CAP_FOWNER))

// These exist only in builds with AddressSanitizer or for coverage, which open files to write their reports.
extern void sanitizer_runtime(void) __asm__("__asan_init") __attribute__((weak));
extern void coverage_runtime(void) __asm__("__gcov_init") __attribute__((weak));

static bool keep_capabilities(uint64_t kept)
{
	struct __user_cap_header_struct header = { .version = _LINUX_CAPABILITY_VERSION_3 };
	struct __user_cap_data_struct sets[_LINUX_CAPABILITY_U32S_3];
	if (syscall(SYS_capget, &header, sets) < 0)
		return false;
	for (size_t i = 0; i < COUNT_OF(sets); i++, kept >>= 32) {
		sets[i].effective &= (uint32_t)kept;
		sets[i].permitted &= (uint32_t)kept;
		sets[i].inheritable &= (uint32_t)kept;
	}
	return syscall(SYS_capset, &header, sets) == 0;
}

// Returns 0 or a negative errno value. A call that is not listed fails with EPERM. Killing the worker instead
// would make every newer C library, which may try a newer call first, a cause of lost names.
static int load_allow_list(void)
{
	static const char *const calls[] = {
		// On descriptors that it has.
		"close",
		"fstat",
		"lseek",
		"poll",
		"ppoll",
		"pread64",
		"pwrite64",
		"read",
		"recvmsg",
		"sendmsg",
		"sendto",
		"write",
		"writev",
		// Memory. qsort asks sysinfo how much there is.
		"brk",
		"madvise",
		"mremap",
		"munmap",
		"sysinfo",
		// On itself.
		"clock_gettime",
		"clock_nanosleep",
		"exit",
		"exit_group",
		"futex",
		"getpid",
		"getrandom",
		"gettid",
		"pause",
		"restart_syscall",
		"rt_sigaction",
		"rt_sigprocmask",
		"rt_sigreturn",
	};
	const struct {
		int call;
		struct scmp_arg_cmp condition;
	} limited_calls[] = {
		{ SCMP_SYS(fcntl), { 1, SCMP_CMP_EQ, F_GETFD } },
		{ SCMP_SYS(newfstatat), { 3, SCMP_CMP_EQ, AT_EMPTY_PATH } }, // How glibc spells fstat.
		{ SCMP_SYS(mmap), { 2, SCMP_CMP_MASKED_EQ, PROT_EXEC, 0 } },
		{ SCMP_SYS(mprotect), { 2, SCMP_CMP_MASKED_EQ, PROT_EXEC, 0 } },
		{ SCMP_SYS(tgkill), { 0, SCMP_CMP_EQ, (scmp_datum_t)getpid() } }, // For abort.
	};
	scmp_filter_ctx filter = seccomp_init(SCMP_ACT_ERRNO(EPERM));
	if (!filter)
		return -ENOSYS;
	// Older kernels would otherwise turn off speculative stores, which slows all the work.
	seccomp_attr_set(filter, SCMP_FLTATR_CTL_SSB, 1);
	seccomp_attr_set(filter, SCMP_FLTATR_API_SYSRAWRC, 1);
	int result = 0;
	for (size_t i = 0; i < COUNT_OF(calls) && !result; i++)
		result = seccomp_rule_add(filter, SCMP_ACT_ALLOW, seccomp_syscall_resolve_name(calls[i]), 0);
	for (size_t i = 0; i < COUNT_OF(limited_calls) && !result; i++)
		result = seccomp_rule_add_array(filter, SCMP_ACT_ALLOW, limited_calls[i].call, 1,
						&limited_calls[i].condition);
	result = result ?: seccomp_load(filter);
	seccomp_release(filter);
	return result;
}

// The change of user also makes the process undumpable, so that others who run as nobody cannot attach to it.
static bool become_nobody(void)
{
	int death_signal = 0; // The kernel forgets it at the change.
	prctl(PR_GET_PDEATHSIG, &death_signal);
	bool has_changed = setgroups(0, NULL) == 0 && setresgid(NOBODY, NOBODY, NOBODY) == 0 &&
			   setresuid(NOBODY, NOBODY, NOBODY) == 0;
	prctl(PR_SET_PDEATHSIG, death_signal);
	return has_changed;
}

bool confine_worker(struct error *err)
{
	prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0);
	if (sanitizer_runtime || coverage_runtime)
		return fail(err, "this is a sanitizer or coverage build, whose workers must write reports");
	bool is_confined = true;
	// Without CAP_KILL, the head could not end a worker that runs as another user.
	if (geteuid() == 0 && !(has_capability(CAP_KILL) && become_nobody()))
		is_confined = fail(
			err, "workers stay root, for want of CAP_SETUID, CAP_SETGID, CAP_KILL or a user %d",
			NOBODY);
	if (!keep_capabilities(0) && is_confined)
		is_confined = fail(err, "workers cannot drop their capabilities: %s", strerror(errno));
	int result = load_allow_list();
	if (result)
		return fail(err, "workers cannot load a seccomp filter: %s", strerror(-result));
	return is_confined;
}

void confine_head(void)
{
	prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0);
	// Without CAP_SYS_PTRACE, /proc shows only processes whose capabilities are all among ours.
	if (!has_capability(CAP_SYS_PTRACE))
		return;
	// /proc/PID/map_files takes this one, or before Linux 5.9 CAP_SYS_ADMIN.
	int map_files = has_capability(CAP_CHECKPOINT_RESTORE) ? CAP_CHECKPOINT_RESTORE : CAP_SYS_ADMIN;
	keep_capabilities(FILE_CAPABILITIES | BIT(CAP_SYS_PTRACE) | BIT(map_files) | BIT(CAP_SYSLOG) |
			  BIT(CAP_SETUID) | BIT(CAP_SETGID) | BIT(CAP_KILL));
}

void confine_to_files(void)
{
	prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0);
	keep_capabilities(FILE_CAPABILITIES);
}

// Links such as /proc/PID/fd/N and /proc/self/cwd lead past folders that are closed to the user, and we could
// follow them even with the user's ids. A kernel before 5.6 cannot be told to leave them alone.
static int open_by_plain_path(int folder, const char *path)
{
	const struct open_how how = { .flags = O_PATH | O_CLOEXEC, .resolve = RESOLVE_NO_MAGICLINKS };
	SCOPED_FD int handle = (int)syscall(SYS_openat2, folder, path, &how, sizeof(how));
	if (handle < 0 && (errno == ENOSYS || errno == EPERM))
		handle = openat(folder, path, O_PATH | O_CLOEXEC);
	SCOPED_FREE char *same_file = xasprintf("/proc/self/fd/%d", handle);
	return handle < 0 ? -1 : open_regular(same_file);
}

int open_regular_as(int folder, const char *path, uid_t user, gid_t group)
{
	if (geteuid() != 0 || user == 0)
		return open_by_plain_path(folder, path);
	int death_signal = 0, is_dumpable = prctl(PR_GET_DUMPABLE); // The kernel resets both below.
	prctl(PR_GET_PDEATHSIG, &death_signal);
	int group_count = getgroups(0, NULL);
	SCOPED_FREE gid_t *groups = xcalloc((size_t)group_count + 1, sizeof(*groups));
	group_count = getgroups(group_count, groups);

	setgroups(0, NULL);
	setfsgid(group ?: NOBODY); // chown leaves a file in root's group, of which its owner is no member.
	setfsuid(user);            // This also suspends the capabilities that override permissions.
	int fd = open_by_plain_path(folder, path), cause = errno;
	setfsuid(0);
	setfsgid(getegid());
	setgroups((size_t)group_count, groups);

	prctl(PR_SET_DUMPABLE, is_dumpable);
	prctl(PR_SET_PDEATHSIG, death_signal);
	errno = cause;
	return fd;
}
