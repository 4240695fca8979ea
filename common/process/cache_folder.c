#include "common/process/cache_folder.h"

#include <dirent.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/statvfs.h>

#include "common/base/array.h"
#include "common/base/files.h"
#include "common/base/text.h"
#include "common/base/units.h"
#include "common/perf/build_id.h"

#define MAX_CACHE_BYTES GIB
#define UNFINISHED_SUFFIX ".partial"
enum { MAX_KEY_BYTES = 128, MAX_ENTRIES = 1000, ABANDONED_AFTER_SECONDS = 600 };

static bool is_ours_alone(int fd)
{
	struct stat status;
	return fstat(fd, &status) == 0 && status.st_uid == geteuid() &&
	       !(status.st_mode & (S_IRWXG | S_IRWXO));
}

// sudo may leave HOME as it was, and root must not fill another user's home.
static void make_folder(const char *parent, const char *path)
{
	struct stat status;
	if (stat(parent, &status) == 0 && status.st_uid == geteuid())
		mkdir(path, 0700);
}

// Returns a descriptor, or -1 if there is no folder that nobody else can reach into.
static int open_folder(bool may_create)
{
	const char *chosen = getenv("XDG_CACHE_HOME") ?: "", *home = getenv("HOME") ?: "";
	if (chosen[0] != '/' && home[0] != '/')
		return -1;
	SCOPED_FREE char *caches = chosen[0] == '/' ? xstrdup(chosen) : xasprintf("%s/.cache", home);
	SCOPED_FREE char *above = xstrndup(caches, (size_t)(base_name(caches) - caches));
	SCOPED_FREE char *path = xasprintf("%s/unspool", caches);
	if (may_create) {
		make_folder(above, caches);
		make_folder(caches, path);
	}
	SCOPED_FD int folder = open(path, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
	return is_ours_alone(folder) ? fd_take(&folder) : -1;
}

// Entries hold structs as they are in memory, so each build of this program has its own.
static char *entry_name(const char *key)
{
	static struct build_id program;
	if (!program.size) {
		SCOPED_FD int self = open("/proc/self/exe", O_RDONLY | O_CLOEXEC);
		build_id_read(self, &program);
	}
	size_t length = strspn(key, "0123456789abcdefghijklmnopqrstuvwxyz-");
	if (!program.size || key[length] || length > MAX_KEY_BYTES)
		return NULL;
	return xasprintf("%s-%.16s", key, build_id_hex(&program).text);
}

struct cached_file {
	char name[NAME_MAX + 1];
	time_t last_use;
	uint64_t size;
};

static int compare_newest_first(const void *left, const void *right)
{
	return COMPARE(((const struct cached_file *)right)->last_use,
		       ((const struct cached_file *)left)->last_use);
}

// Removes the entries that were used least recently until one of this size fits, and those never finished.
static void make_room(int folder, uint64_t size)
{
	ARRAY(struct cached_file) files = { 0 };
	DIR *listing = fdopendir(openat(folder, ".", O_RDONLY | O_CLOEXEC));
	struct stat status;
	for (const struct dirent *entry; listing && (entry = readdir(listing));) {
		if (fstatat(folder, entry->d_name, &status, AT_SYMLINK_NOFOLLOW) < 0 ||
		    !S_ISREG(status.st_mode))
			continue;
		ARRAY_PUSH(&files, { .last_use = status.st_mtime, .size = (uint64_t)status.st_size });
		strcpy(files.items[files.count - 1].name, entry->d_name);
	}
	if (listing)
		closedir(listing);
	ARRAY_SORT(&files, compare_newest_first);
	ARRAY_EACH (file, &files) {
		bool is_abandoned = ends_with(file->name, UNFINISHED_SUFFIX) &&
				    file->last_use + ABANDONED_AFTER_SECONDS < time(NULL);
		if (is_abandoned || size + file->size > MAX_CACHE_BYTES ||
		    file - files.items >= MAX_ENTRIES - 1)
			unlinkat(folder, file->name, 0);
		else
			size += file->size;
	}
	ARRAY_DEINIT(&files);
}

// The file's being there tells other workers and runs that they need not write the same.
static int create_entry(int folder, const char *unfinished, uint64_t size)
{
	struct statvfs disk;
	if (size > MAX_CACHE_BYTES / 2 || fstatvfs(folder, &disk) < 0 ||
	    disk.f_bavail * disk.f_frsize < 4 * size)
		return -1;
	make_room(folder, size);
	return openat(folder, unfinished, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
}

int cache_folder_answer(const struct file_request *request, struct file_reply *reply)
{
	SCOPED_FD int folder = open_folder(request->kind == FILE_CACHE_CREATE);
	SCOPED_FREE char *name = folder < 0 ? NULL : entry_name(request->name);
	if (!name)
		return -1;
	SCOPED_FREE char *unfinished = xasprintf("%s" UNFINISHED_SUFFIX, name);
	int fd = -1;
	if (request->kind == FILE_CACHE_OPEN) {
		SCOPED_FREE char *path = xasprintf("/proc/self/fd/%d/%s", folder, name);
		if ((fd = open_regular(path)) >= 0)
			futimens(fd, NULL);
	} else if (request->kind == FILE_CACHE_CREATE) {
		fd = create_entry(folder, unfinished, request->size);
	} else if (request->kind == FILE_CACHE_COMMIT) {
		renameat(folder, unfinished, folder, name);
	} else {
		unlinkat(folder, unfinished, 0);
	}
	reply->outcome = fd < 0 ? FILE_NONE : FILE_OPENED;
	return fd;
}
