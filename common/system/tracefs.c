#include "common/system/tracefs.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/mount.h>
#include <string.h>
#include <sys/syscall.h>

#include "common/base/memory.h"
#include "common/system/mounts.h"

static int mount_detached(void)
{
	SCOPED_FD int context = (int)syscall(SYS_fsopen, "tracefs", FSOPEN_CLOEXEC);
	if (context < 0 || syscall(SYS_fsconfig, context, FSCONFIG_CMD_CREATE, NULL, NULL, 0) < 0)
		return -1;
	return (int)syscall(SYS_fsmount, context, FSMOUNT_CLOEXEC, 0);
}

int tracefs_open_events(struct system_finding *finding)
{
	SCOPED_FREE char *path = find_mount_point("tracefs", NULL);
	SCOPED_FD int root = path ? open(path, O_PATH | O_CLOEXEC) : mount_detached();
	int events = root < 0 ? -1 : openat(root, "events", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	if (events >= 0)
		return events;
	if (path)
		found(finding, "run as root", "tracepoints need to read %s (%s)", path, strerror(errno));
	else if (errno == ENODEV)
		found(finding, "boot one built with CONFIG_FTRACE", "this kernel has no tracepoints");
	else
		found(finding,
		      "run as root, after this if that is not enough: mount -t tracefs nodev /sys/kernel/tracing",
		      "tracepoints need tracefs, which is not mounted");
	return -1;
}
