#include "common/process/finder.h"

#include <dirent.h>
#include <inttypes.h>
#include <limits.h>
#include <linux/fs.h>
#include <linux/magic.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <sys/vfs.h>

#include "common/base/files.h"
#include "common/base/table.h"
#include "common/perf/build_id.h"
#include "common/process/debuginfod.h"

enum { MAX_DESCRIPTORS_SEARCHED = 1024 };

__attribute__((format(printf, 1, 2))) static int open_at_path(const char *format, ...)
{
	char path[PATH_MAX];
	va_list args;
	va_start(args, format);
	int length = vsnprintf(path, sizeof(path), format, args);
	va_end(args);
	return (size_t)length < sizeof(path) ? open_regular(path) : -1;
}

// On these, stat gives another device number than the kernel's records do.
static bool hides_its_device(int fd)
{
	struct statfs system;
	return fstatfs(fd, &system) == 0 &&
	       (system.f_type == OVERLAYFS_SUPER_MAGIC || (uint32_t)system.f_type == BTRFS_SUPER_MAGIC);
}

// The generation tells a reused inode number apart, and unlike a device number it outlasts a reboot.
static bool has_wanted_inode(int fd, const struct wanted_file *wanted)
{
	struct stat status;
	if (!wanted->inode || fstat(fd, &status) < 0 || status.st_ino != wanted->inode)
		return false;
	long generation = 0;
	if (wanted->inode_generation && ioctl(fd, FS_IOC_GETVERSION, &generation) == 0)
		return (uint32_t)generation == (uint32_t)wanted->inode_generation;
	return status.st_dev == wanted->device || hides_its_device(fd);
}

static bool is_wanted(int fd, const struct wanted_file *wanted)
{
	struct build_id id;
	if (wanted->build_id.size)
		return build_id_read(fd, &id) && build_id_equal(&id, &wanted->build_id);
	return has_wanted_inode(fd, wanted);
}

static bool can_be_checked(const struct wanted_file *wanted)
{
	return wanted->build_id.size || wanted->inode;
}

// Keeps the candidate if it is the right file, and closes it otherwise.
static bool consider(int candidate, const struct wanted_file *wanted, struct found_file *found)
{
	if (candidate < 0)
		return false;
	if (is_wanted(candidate, wanted)) {
		*found = (struct found_file){ candidate, MODULE_VERIFIED };
		return true;
	}
	close(candidate);
	return false;
}

// For a candidate at the recorded path. If that is another file, the user is told of the mismatch.
static bool consider_same_path(int candidate, const struct wanted_file *wanted, struct found_file *found)
{
	if (candidate >= 0)
		found->state = MODULE_MISMATCHED;
	return consider(candidate, wanted, found);
}

// Without the privilege for map_files, a memfd or deleted file can still be had if the process holds it open.
static bool consider_open_files(uint32_t tid, const struct wanted_file *wanted, struct found_file *found)
{
	char folder_path[32];
	snprintf(folder_path, sizeof(folder_path), "/proc/%u/fd", tid);
	DIR *folder = opendir(folder_path);
	if (!folder)
		return false;
	const struct dirent *entry;
	size_t length = strlen(wanted->path);
	for (int i = 0; found->fd < 0 && i < MAX_DESCRIPTORS_SEARCHED && (entry = readdir(folder)); i++) {
		char target[PATH_MAX];
		if (readlinkat(dirfd(folder), entry->d_name, target, sizeof(target)) >= (ssize_t)length &&
		    !memcmp(target, wanted->path, length))
			consider(open_at_path("%s/%s", folder_path, entry->d_name), wanted, found);
	}
	closedir(folder);
	return found->fd >= 0;
}

static bool consider_process(const struct wanted_file *wanted, struct found_file *found)
{
	if (wanted->hint.pid &&
	    consider(open_at_path("/proc/%u/fd/%u", wanted->hint.pid, wanted->hint.fd), wanted, found))
		return true;
	uint32_t tid = find_live_thread(wanted->process.pid, wanted->process.tid);
	if (!tid)
		return false;
	return consider(open_at_path("/proc/%u/map_files/%" PRIx64 "-%" PRIx64, tid, wanted->process.start,
				     wanted->process.end),
			wanted, found) ||
	       consider(open_at_path("/proc/%u/root%s", tid, wanted->path), wanted, found) ||
	       consider(open_at_path("/proc/%u/exe", tid), wanted, found) ||
	       (wanted->is_deleted && consider_open_files(tid, wanted, found));
}

static bool stat_in_proc(uint32_t tid, const char *name, struct stat *status)
{
	char path[64];
	snprintf(path, sizeof(path), "/proc/%u/%s", tid, name);
	return stat(path, status) == 0;
}

// A short-lived process is gone before we hear of it, but others in its container see the same files.
static bool consider_other_roots(const struct wanted_file *wanted, struct found_file *found)
{
	DIR *processes = wanted->process.pid && !wanted->is_deleted ? opendir("/proc") : NULL;
	if (!processes)
		return false;
	SCOPED(table_deinit) struct table tried = { 0 };
	for (const struct dirent *entry; found->fd < 0 && (entry = readdir(processes));) {
		uint32_t pid = (uint32_t)strtoul(entry->d_name, NULL, 10);
		struct stat mounts, root;
		if (!pid || !stat_in_proc(pid, "ns/mnt", &mounts) || !stat_in_proc(pid, "root", &root) ||
		    table_put(&tried, hash_u64(mounts.st_ino) ^ root.st_ino)->number++)
			continue;
		if (consider(open_at_path("/proc/%u/root%s", pid, wanted->path), wanted, found))
			found->viewer = pid;
	}
	closedir(processes);
	return found->fd >= 0;
}

static bool consider_symfs(const char *symfs, const struct wanted_file *wanted, struct found_file *found)
{
	int candidate = symfs ? open_at_path("%s/%s", symfs, wanted->path) : -1;
	if (candidate < 0 || wanted->build_id.size)
		return consider_same_path(candidate, wanted, found);
	*found = (struct found_file){ candidate, MODULE_UNVERIFIED };
	return true;
}

int find_file_in_process(const struct wanted_file *wanted)
{
	struct found_file found = { -1, MODULE_MISSING };
	if (can_be_checked(wanted))
		consider_process(wanted, &found);
	return found.fd;
}

struct found_file find_file(const struct wanted_file *wanted, const struct search_paths *search, bool is_live)
{
	struct found_file found = { -1, MODULE_MISSING };
	if (can_be_checked(wanted) && (consider_process(wanted, &found) ||
				       consider_same_path(open_regular(wanted->path), wanted, &found)))
		return found;
	if (consider_symfs(search->symfs, wanted, &found) || !can_be_checked(wanted) ||
	    consider(open_in_perf_cache(&wanted->build_id, "elf"), wanted, &found) ||
	    consider_other_roots(wanted, &found))
		return found;
	// What follows in the stream depends on the answer, and a finished recording loses nothing by
	// waiting.
	struct file_reply reply;
	SCOPED_FD int download = is_live ? -1
					 : debuginfod_ask(&(struct download_request){ wanted->build_id,
										      .is_executable = true },
							  &reply);
	if (download >= 0)
		consider(file_reply_receive(download, &reply), wanted, &found);
	return found;
}

char *perf_cache_entry(const struct build_id *id)
{
	const char *folder = getenv("PERF_BUILDID_DIR");
	struct build_id_text hex = build_id_hex(id);
	return xasprintf("%s%s/.build-id/%.2s/%s", folder ?: getenv("HOME") ?: "", folder ? "" : "/.debug", hex.text, hex.text + 2);
}

int open_in_perf_cache(const struct build_id *id, const char *name)
{
	if (!id->size)
		return -1;
	SCOPED_FREE char *entry = perf_cache_entry(id);
	int fd = open_at_path("%s/%s", entry, name);
	return fd >= 0 ? fd : open_regular(entry); // Before perf 4.8 the entry was the file itself.
}

uint32_t find_live_thread(uint32_t pid, uint32_t tid)
{
	struct stat status;
	if (!pid)
		return 0;
	if (stat_in_proc(pid, "root", &status))
		return pid;
	if (tid != pid && stat_in_proc(tid, "root", &status))
		return tid;
	char folder_path[32];
	snprintf(folder_path, sizeof(folder_path), "/proc/%u/task", pid);
	DIR *folder = opendir(folder_path);
	if (!folder)
		return 0;
	// The first thread besides the main one will do: if we may not look at it, the same goes for the
	// rest.
	uint32_t other = 0;
	for (const struct dirent *entry; (!other || other == pid) && (entry = readdir(folder));)
		other = (uint32_t)strtoul(entry->d_name, NULL, 10);
	closedir(folder);
	return other && stat_in_proc(other, "root", &status) ? other : 0;
}

static bool differs_from_ours(uint32_t tid, const char *name)
{
	SCOPED_FREE char *our_path = xasprintf("/proc/self/%s", name);
	struct stat theirs, ours;
	return stat_in_proc(tid, name, &theirs) && stat(our_path, &ours) == 0 &&
	       (theirs.st_dev != ours.st_dev || theirs.st_ino != ours.st_ino);
}

bool thread_has_own_root(uint32_t tid)
{
	return differs_from_ours(tid, "ns/mnt") || differs_from_ours(tid, "root");
}
