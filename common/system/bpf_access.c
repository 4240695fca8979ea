#include "common/system/bpf_access.h"

#include <errno.h>
#include <stdint.h>
#include <string.h>
#include <sys/syscall.h>

#include "common/base/memory.h"
#include "common/system/privileges.h"

// From <linux/bpf.h> and <linux/capability.h>, which may be older than these.
enum { CAPABILITY_SYS_ADMIN = 21, CAPABILITY_PERFMON = 38, CAPABILITY_BPF = 39 };
enum { COMMAND_LOAD = 5, TYPE_PERF_EVENT = 7, OPCODE_CALL = 0x85, OPCODE_EXIT = 0x95 };
enum { HELPER_READ_KERNEL = 113, HELPER_LOOP = 181 };

// Offers the kernel a program that calls the helper without its arguments, and returns the error. It is
// EACCES if the verifier got as far as missing them, and EINVAL if the helper is not to be had.
static int refusal_of_call(uint64_t helper)
{
	const uint64_t instructions[] = { helper << 32 | OPCODE_CALL, OPCODE_EXIT };
	const struct {
		uint32_t type, count;
		uint64_t instructions, licence;
	} attr = { TYPE_PERF_EVENT, COUNT_OF(instructions), (uintptr_t)instructions,
		   (uintptr_t) "Dual MIT/GPL" };
	SCOPED_FD int program = (int)syscall(SYS_bpf, COMMAND_LOAD, &attr, sizeof(attr));
	return program < 0 ? errno : 0;
}

static bool kernel_has_helpers(struct system_finding *finding)
{
	int refusal = refusal_of_call(HELPER_LOOP);
	if (refusal == EINVAL || refusal == ENOSYS)
		found(finding, "boot Linux 5.17 or later, built with CONFIG_BPF_EVENTS",
		      "this kernel's BPF has no bpf_loop for perf events");
	else if (refusal != EACCES)
		found(finding, "record from the host, or from a privileged container",
		      "a seccomp filter, a user namespace or a security module forbids BPF (%s)",
		      strerror(refusal));
	else if (refusal_of_call(HELPER_READ_KERNEL) != EACCES)
		found(finding, "boot with lockdown=integrity",
		      "the kernel's lockdown keeps BPF from reading its memory");
	else
		return true;
	return false;
}

bool bpf_access_probe(struct system_finding *finding)
{
	if (!UNSPOOL_HAS_BPF)
		found(finding, "build it without BPF=0", "this unspool was built without BPF");
	else if (!has_capability(CAPABILITY_SYS_ADMIN) &&
		 !(has_capability(CAPABILITY_BPF) && has_capability(CAPABILITY_PERFMON)))
		found(finding, "run as root", "loading a BPF program needs CAP_BPF and CAP_PERFMON");
	else if (access("/sys/kernel/btf/vmlinux", R_OK) < 0)
		found(finding, "boot a kernel built with CONFIG_DEBUG_INFO_BTF",
		      "there is no /sys/kernel/btf/vmlinux to describe the kernel to BPF");
	else
		return kernel_has_helpers(finding);
	return false;
}
