#include "common/system/mounts.h"

#include <mntent.h>
#include <string.h>

#include "common/base/memory.h"

char *find_mount_point(const char *type, const char *option)
{
	FILE *mounts = setmntent("/proc/self/mounts", "re");
	if (!mounts)
		return NULL;
	char *path = NULL;
	for (const struct mntent *mount; !path && (mount = getmntent(mounts));)
		if (!strcmp(mount->mnt_type, type) && (!option || hasmntopt(mount, option)))
			path = xstrdup(mount->mnt_dir);
	endmntent(mounts);
	return path;
}
