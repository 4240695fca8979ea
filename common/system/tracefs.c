#include "common/system/tracefs.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/mount.h>
#include <mntent.h>
#include <stdio.h>
#include <string.h>
#include <sys/syscall.h>

#include "common/base/error.h"
#include "common/base/memory.h"

// Returns NULL if it is not mounted.
static char *find_mount_point(void)
{
	FILE *mounts = setmntent("/proc/self/mounts", "re");
	if (!mounts)
		return NULL;
	char *path = NULL;
	for (const struct mntent *mount; !path && (mount = getmntent(mounts));)
		if (!strcmp(mount->mnt_type, "tracefs"))
			path = xstrdup(mount->mnt_dir);
	endmntent(mounts);
	return path;
}

static int mount_detached(void)
{
	SCOPED_FD int context = (int)syscall(SYS_fsopen, "tracefs", FSOPEN_CLOEXEC);
	if (context < 0 || syscall(SYS_fsconfig, context, FSCONFIG_CMD_CREATE, NULL, NULL, 0) < 0)
		return -1;
	return (int)syscall(SYS_fsmount, context, FSMOUNT_CLOEXEC, MOUNT_ATTR_RDONLY);
}

int tracefs_open_events(struct error *err)
{
	SCOPED_FREE char *path = find_mount_point();
	SCOPED_FD int root = path ? open(path, O_PATH | O_CLOEXEC) : mount_detached();
	int events = root < 0 ? -1 : openat(root, "events", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	if (events >= 0)
		return events;
	if (path)
		fail(err, "tracepoints need to read %s (%s); run as root", path, strerror(errno));
	else if (errno == ENODEV)
		fail(err, "this kernel has no tracepoints (CONFIG_FTRACE)");
	else
		fail(err,
		     "tracepoints need tracefs, which is not mounted; run as root, after this if that is not "
		     "enough: mount -t tracefs nodev /sys/kernel/tracing");
	return -1;
}
