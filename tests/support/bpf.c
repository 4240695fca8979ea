#include "tests/support/bpf.h"

#include <errno.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "tests/support/shell.h"

bool machine_has_bpf(void)
{
	enum { GET_NEXT_PROGRAM_ID = 11 }; // It needs CAP_SYS_ADMIN in the first user namespace.
	unsigned ids[3] = { 0 };
	return UNSPOOL_HAS_BPF &&
	       (syscall(SYS_bpf, GET_NEXT_PROGRAM_ID, ids, sizeof(ids)) == 0 || errno == ENOENT) &&
	       !run("test -r /sys/kernel/btf/vmlinux && { echo 5.18; uname -r; } | sort -CV").status;
}

void require_bpf(void)
{
	require_root_profiling();
	if (!machine_has_bpf())
		skip_test("this needs a build with BPF, root, and Linux 5.18 or later with BTF");
	if (run("cd /sys/kernel; e=tracing/events/syscalls; "
		"test -d $e || unshare -m sh -c \"mount -t tracefs nodev tracing && test -d $e\"")
		    .status)
		skip_test("there are no system call tracepoints here");
}
