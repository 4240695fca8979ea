#include "symbolize/head/jit/map_site.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>

#include "common/base/buffer.h"
#include "common/base/error.h"
#include "common/base/files.h"
#include "common/base/units.h"
#include "common/process/finder.h"

enum { MAX_STATUS_BYTES = 1024 * 1024 };

// Reads the last number on a line of /proc/PID/status: the innermost pid, or the uid that owns new files.
static void read_last_number(const char *status, const char *label, uint32_t *out)
{
	const char *line = strstr(status, label);
	const char *last = line ? memrchr(line, '\t', strcspn(line + 1, "\n") + 1) : NULL;
	if (last)
		*out = (uint32_t)strtoul(last, NULL, 10);
}

// Returns the time of day, rounded down by a second or more, or 0.
static time_t read_start_time(uint32_t pid)
{
	enum { FIELDS_BEFORE_START = 20 }; // After the name.
	SCOPED_FREE char *path = xasprintf("/proc/%u/stat", pid);
	SCOPED_BUFFER struct buffer text = { 0 };
	struct error ignored;
	const char *field =
		read_file(path, MAX_STATUS_BYTES, &text, &ignored) ? strrchr(buffer_text(&text), ')') : NULL;
	for (int i = 0; field && i < FIELDS_BEFORE_START; i++)
		field = strchr(field + 1, ' ');
	if (!field)
		return 0;
	uint64_t booted = (clock_ns(CLOCK_REALTIME) - clock_ns(CLOCK_BOOTTIME)) / NS_PER_SECOND;
	return (time_t)(booted + strtoull(field, NULL, 10) / (uint64_t)sysconf(_SC_CLK_TCK) - 1);
}

void map_site_inspect(struct map_site *site, uint32_t tid)
{
	SCOPED_FREE char *status_path = xasprintf("/proc/%u/status", tid);
	SCOPED_FREE char *tmp_path = xasprintf("/proc/%u/root/tmp", tid);
	SCOPED_BUFFER struct buffer status = { 0 };
	struct error ignored;
	if (read_file(status_path, MAX_STATUS_BYTES, &status, &ignored)) {
		read_last_number(buffer_text(&status), "\nNStgid:", &site->inner_pid);
		read_last_number(buffer_text(&status), "\nUid:", &site->users[1]);
	}
	site->started = read_start_time(site->pid);
	if (thread_has_own_root(tid))
		site->own_tmp = open(tmp_path, O_PATH | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
}

void map_site_deinit(struct map_site *site)
{
	fd_release(&site->own_tmp);
}

// A recording by perf does not tell who ran a process. We then trust only ourselves and root.
static bool is_trusted(const struct map_site *site, uid_t owner)
{
	bool is_unknown = site->users[0] == UINT32_MAX && site->users[1] == UINT32_MAX;
	return owner == 0 || owner == site->users[0] || owner == site->users[1] ||
	       (is_unknown && owner == geteuid());
}

// Returns false if the process has written nothing of that name.
static bool try_folder(const struct map_site *site, const char *folder, uint32_t pid, struct opened_map *out)
{
	SCOPED_FREE char *path = xasprintf("%s/perf-%u.map", folder, pid);
	SCOPED_FD int handle =
		open(path, O_PATH | O_NOFOLLOW | O_CLOEXEC); // A link could lend root's ownership.
	struct stat status;
	if (handle < 0 || fstat(handle, &status) < 0 || status.st_mtime < site->started)
		return false;
	SCOPED_FREE char *same_file = xasprintf("/proc/self/fd/%d", handle);
	if (!S_ISREG(status.st_mode))
		out->problem = xstrdup("this perf map is ignored: it is not a regular file");
	else if (!is_trusted(site, status.st_uid))
		out->problem = xasprintf(
			"this perf map is ignored: its owner, uid %u, is neither root nor the process's user",
			status.st_uid);
	else if ((out->fd = open_regular(same_file)) < 0)
		out->problem = xasprintf("cannot read this perf map: %s", strerror(errno));
	return true;
}

struct opened_map map_site_open(const struct map_site *site)
{
	struct opened_map map = { -1 };
	if (site->own_tmp >= 0) {
		SCOPED_FREE char *folder = xasprintf("/proc/self/fd/%d", site->own_tmp);
		if (try_folder(site, folder, site->inner_pid, &map))
			return map;
	} else if (site->may_be_our_tmp && site->inner_pid != site->pid &&
		   try_folder(site, "/tmp", site->inner_pid, &map)) {
		return map;
	}
	SCOPED_FREE char *copied = site->symfs ? xasprintf("%s/tmp", site->symfs) : NULL;
	if (!(copied && try_folder(site, copied, site->pid, &map)) && site->may_be_our_tmp)
		try_folder(site, "/tmp", site->pid, &map);
	return map;
}
