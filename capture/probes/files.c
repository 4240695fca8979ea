#include "capture/probes/files.h"

#include <ctype.h>
#include <elf.h>
#include <errno.h>
#include <fcntl.h>
#include <link.h>
#include <sys/stat.h>

#include "capture/folder.h"
#include "capture/tasks/proc.h"
#include "common/base/error.h"
#include "common/base/files.h"
#include "common/base/log.h"
#include "common/base/text.h"
#include "common/base/units.h"

// "libc" names libc.so.6 and libc-2.31.so, but not libcrypt.so.1.
static bool is_named(const char *path, const char *name)
{
	if (strchr(name, '/'))
		return !strcmp(path, name);
	if (!starts_with(base_name(path), name))
		return false;
	const char *rest = base_name(path) + strlen(name);
	return !*rest || starts_with(rest, ".so") || (strstr(name, ".so") && *rest == '.') ||
	       (*rest == '-' && isdigit((unsigned char)rest[1]) && strstr(rest, ".so"));
}

// Takes over the descriptor, which may be -1.
static void add_file(probed_file_list *files, int descriptor, const char *path)
{
	SCOPED_FD int fd = descriptor;
	struct stat status;
	if (fd < 0 || fstat(fd, &status) != 0)
		return;
	ARRAY_EACH (known, files)
		if (known->device == status.st_dev && known->inode == status.st_ino)
			return;
	ARRAY_PUSH(files, { fd_take(&fd), xstrdup(path), status.st_dev, status.st_ino });
}

static void add_mapped_files(probed_file_list *files, const char *name, uint32_t pid)
{
	SCOPED_BUFFER struct buffer maps = { 0 };
	if (!proc_read_maps(pid, &maps))
		return;
	struct sideband record = { 0 };
	for (char *rest = buffer_text(&maps); proc_next_mapping(&rest, &record);) {
		const char *deleted = strstr(record.mmap.path, " (deleted)");
		SCOPED_FREE char *path =
			xstrndup(record.mmap.path, deleted ? (size_t)(deleted - record.mmap.path) : SIZE_MAX);
		if (record.mmap.is_executable && is_named(path, name))
			add_file(files,
				 proc_open_mapped_file(pid, record.mmap.start,
						       record.mmap.start + record.mmap.size,
						       record.mmap.path),
				 path);
	}
}

// A search passes over scripts, and over libraries for 32-bit programs.
static bool add_if_native(probed_file_list *files, const char *path, const char *name)
{
	if (!is_named(path, name))
		return false;
	SCOPED_FD int fd = open_regular(path);
	ElfW(Ehdr) header;
	if (fd < 0 || pread(fd, &header, sizeof(header), 0) != sizeof(header) ||
	    memcmp(header.e_ident, ELFMAG, SELFMAG) != 0 ||
	    header.e_ident[EI_CLASS] != (sizeof(void *) == sizeof(uint64_t) ? ELFCLASS64 : ELFCLASS32))
		return false;
	add_file(files, fd_take(&fd), path);
	return true;
}

// The folders are separated by colons.
static bool search_folders(probed_file_list *files, const char *name, const char *folders)
{
	SCOPED_FREE char *copy = xstrdup(folders ?: "");
	for (char *rest = copy, *folder; (folder = strsep(&rest, ":"));) {
		SCOPED_TEXTS owned_text_list entries = { 0 };
		folder_list(AT_FDCWD, folder, &entries);
		ARRAY_EACH (entry, &entries) {
			SCOPED_FREE char *path = xasprintf("%s/%s", folder, *entry);
			if (add_if_native(files, path, name))
				return true;
		}
	}
	return false;
}

// In each of its formats the cache ends in whole paths, each with a NUL behind it.
static bool search_linker_cache(probed_file_list *files, const char *name)
{
	SCOPED_BUFFER struct buffer cache = { 0 };
	if (!folder_read(AT_FDCWD, "/etc/ld.so.cache", 64 * MIB, &cache))
		return false;
	for (struct cursor in = cursor_over(cache.bytes, cache.size); in.left;) {
		const char *path = cursor_text(&in);
		if (*path == '/' && add_if_native(files, path, name))
			return true;
	}
	return false;
}

static bool search_machine(probed_file_list *files, const char *name, struct error *err)
{
	add_file(files, open_regular(name), name);
	if (files->count)
		return true;
	if (strchr(name, '/'))
		return fail_misuse(err, "cannot open %s: %s", name, open_regular_cause(errno));
	return search_folders(files, name, getenv("LD_LIBRARY_PATH")) || search_linker_cache(files, name) ||
	       search_folders(files, name, "/lib64:/usr/lib64:/lib:/usr/lib") ||
	       search_folders(files, name, getenv("PATH")) ||
	       fail_misuse(err, "there is no library or program called '%s'; give its path", name);
}

// As the kernel would print it. The file itself may be gone.
static char *absolute_path(const char *name)
{
	char *whole = realpath(name, NULL);
	if (whole)
		return whole;
	SCOPED_FREE char *folder = xstrndup(name, (size_t)(base_name(name) - name));
	SCOPED_FREE char *absolute = realpath(folder, NULL);
	return absolute ? xasprintf("%s/%s", absolute, base_name(name)) : xstrdup(name);
}

bool probed_files_find(const char *name, const number_list *pids, probed_file_list *out, struct error *err)
{
	SCOPED_FREE char *mapped_name =
		*name != '/' && strchr(name, '/') ? absolute_path(name) : xstrdup(name);
	ARRAY_EACH (pid, pids)
		add_mapped_files(out, mapped_name, *pid);
	if (!out->count && !search_machine(out, name, err))
		return false;
	ARRAY_EACH (file, out)
		if (strcmp(file->path, name) != 0)
			log_detail("%s is %s", name, file->path);
	return true;
}

void probed_files_deinit(probed_file_list *files)
{
	ARRAY_EACH (file, files) {
		close(file->fd);
		free(file->path);
	}
	ARRAY_DEINIT(files);
}
