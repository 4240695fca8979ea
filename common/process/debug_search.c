#include "common/process/debug_search.h"

#include <elf.h>
#include <errno.h>
#include <fcntl.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "common/base/files.h"
#include "common/base/text.h"
#include "common/process/debuginfod.h"
#include "common/process/finder.h"
#include "common/system/confinement.h"

struct debug_search {
	const struct module *module;
	const struct search_paths *paths;
	const struct file_request *request;
	const char *container;     // The root of a process that has the module, if that is not ours.
	ARRAY(const char *) roots; // Where the recorded machine's "/" may be.
	uint32_t candidates;       // How many have been passed.
	struct file_reply *reply;
	int fd;
};

static bool is_under(const char *path, const char *folder)
{
	return folder && starts_with(path, folder) && path[strlen(folder)] == '/';
}

static bool lies_in(const char *path, const char *folder)
{
	return is_under(path, folder) && !strstr(path + strlen(folder), "/../");
}

// Only the user who runs us, or root, decides what these folders hold.
static bool is_in_debug_folder(const struct debug_search *search, const char *path)
{
	SCOPED_FREE char *cached = perf_cache_entry(&search->request->build_id);
	bool is_inside = lies_in(path, SYSTEM_DEBUG_DIRECTORY) || lies_in(path, search->paths->symfs) ||
			 lies_in(path, cached);
	ARRAY_EACH (directory, &search->paths->debug_dirs)
		is_inside |= lies_in(path, *directory);
	return is_inside;
}

static int open_as_owner(const struct debug_search *search, const char *path)
{
	const struct module *module = search->module;
	if (!is_under(path, search->container))
		return open_regular_as(AT_FDCWD, path, module->owner_uid, module->owner_gid);
	SCOPED_FD int root = open(search->container, O_PATH | O_CLOEXEC);
	path += strlen(search->container);
	return open_regular_as(root, path + strspn(path, "/"), module->owner_uid, module->owner_gid);
}

// Returns why a worker may not have the file that is open in *fd, or NULL. The path came from a module, so
// the module's owner must gain nothing by it. Root's modules may name any file, so at least no secrets must
// pass for a debug file: it has to be ELF, and not a core dump.
static const char *refusal(const struct debug_search *search, const char *path, int *fd)
{
	if (*fd < 0)
		return "is not readable: change its permissions";
	if (search->module->owner_uid && !is_in_debug_folder(search, path)) {
		close(*fd);
		if ((*fd = open_as_owner(search, path)) < 0)
			return "is not readable by the module's owner: pass its folder with --debug-dir";
	}
	Elf32_Ehdr header; // It starts as the 64-bit one does.
	bool is_elf = pread(*fd, &header, sizeof(header), 0) == sizeof(header) &&
		      !memcmp(header.e_ident, ELFMAG, SELFMAG);
	return is_elf && header.e_type != ET_CORE ? NULL : "is damaged: install it again";
}

// Makes the file at this path the reply if it exists, and is the first that the worker has not been offered.
__attribute__((format(printf, 2, 3))) static void try_path(struct debug_search *search, const char *format,
							   ...)
{
	struct file_reply *reply = search->reply;
	if (reply->outcome != FILE_NONE)
		return;
	char path[PATH_MAX];
	va_list args;
	va_start(args, format);
	vsnprintf(path, sizeof(path), format, args);
	va_end(args);
	SCOPED_FD int fd = open_regular(path);
	bool exists = fd >= 0 || (errno == EACCES && access(path, F_OK) == 0);
	if (!exists || search->candidates++ < search->request->skip)
		return;
	const char *why = refusal(search, path, &fd);
	reply->outcome = why ? FILE_REFUSED : FILE_OPENED;
	if (why) {
		snprintf(reply->text, sizeof(reply->text), "debug file %s %s", path, why);
	} else {
		strcpy(reply->text, path);
		search->fd = fd_take(&fd);
	}
}

static void try_build_id(struct debug_search *search)
{
	const struct build_id *id = &search->request->build_id;
	if (!id->size)
		return;
	struct build_id_text hex = build_id_hex(id);
	SCOPED_FREE char *entry = xasprintf(".build-id/%.2s/%s.debug", hex.text, hex.text + 2);
	ARRAY_EACH (directory, &search->paths->debug_dirs)
		try_path(search, "%s/%s", *directory, entry);
	ARRAY_EACH (root, &search->roots)
		try_path(search, "%s" SYSTEM_DEBUG_DIRECTORY "/%s", *root, entry);
	SCOPED_FREE char *cached = perf_cache_entry(id);
	try_path(search, "%s/debug", cached);
	try_path(search, "%s/elf", cached); // It may have been cached before it was stripped.
}

// Looks for a file of this name where GDB would, and directly in each directory that the user named.
static void try_name(struct debug_search *search, const char *module_path, const char *name)
{
	if (module_path[0] != '/' || !*name)
		return;
	SCOPED_FREE char *folder = xstrndup(module_path, (size_t)(base_name(module_path) - module_path));
	ARRAY_EACH (directory, &search->paths->debug_dirs) {
		try_path(search, "%s/%s", *directory, name);
		try_path(search, "%s%s%s", *directory, folder, name);
	}
	ARRAY_EACH (root, &search->roots) {
		if (strcmp(name, base_name(module_path)) != 0)
			try_path(search, "%s%s%s", *root, folder, name);
		try_path(search, "%s%s.debug/%s", *root, folder, name);
		try_path(search, "%s" SYSTEM_DEBUG_DIRECTORY "%s%s", *root, folder, name);
	}
}

static void try_debug_file(struct debug_search *search, const char *module_path)
{
	try_build_id(search);
	try_name(search, module_path, base_name(search->request->name));
	if (!search->request->build_id.size)
		return;
	SCOPED_FREE char *customary = xasprintf("%s.debug", base_name(module_path));
	try_name(search, module_path, customary);
	try_name(search, module_path, base_name(module_path));
}

static void try_dwz_file(struct debug_search *search, const char *name, const char *referrer)
{
	ARRAY_EACH (directory, &search->paths->debug_dirs) {
		try_path(search, "%s/%s", *directory, base_name(name));
		if (starts_with(name, SYSTEM_DEBUG_DIRECTORY "/"))
			try_path(search, "%s%s", *directory, name + strlen(SYSTEM_DEBUG_DIRECTORY));
	}
	// A relative name starts from the real file, not from a link in a build-id tree.
	SCOPED_FREE char *real_path = realpath(referrer, NULL);
	const char *start = real_path ?: referrer;
	int folder_length = name[0] == '/' ? 0 : (int)(base_name(start) - start);
	ARRAY_EACH (root, &search->roots)
		try_path(search, "%s%.*s%s", *root, folder_length, start, name);
	try_build_id(search);
}

int debug_search_open(const struct module *module, const struct search_paths *paths, bool is_live,
		      const struct file_request *request, struct file_reply *reply)
{
	struct debug_search search = { module, paths, request, .reply = reply, .fd = -1 };
	SCOPED_FREE char *container = xasprintf("/proc/%u/root", module->viewer_pid);
	if (paths->symfs)
		ARRAY_PUSH(&search.roots, paths->symfs);
	if (module->viewer_pid) {
		search.container = container;
		ARRAY_PUSH(&search.roots, container);
	}
	ARRAY_PUSH(&search.roots, "");

	if (request->kind == FILE_DEBUG)
		try_debug_file(&search, module->path);
	else if (request->kind == FILE_DWZ)
		try_dwz_file(&search, request->name, request->referrer);
	else if (request->kind == FILE_DWO && request->name[0] == '/')
		try_path(&search, "%s", request->name);
	else if (request->kind == FILE_GIVEN_KALLSYMS && paths->kallsyms)
		search.fd = open_regular(paths->kallsyms);
	else if (request->kind == FILE_RUNNING_KALLSYMS)
		search.fd = open_regular("/proc/kallsyms");
	else if (request->kind == FILE_CACHED_KALLSYMS)
		search.fd = open_in_perf_cache(&request->build_id, "kallsyms");
	ARRAY_DEINIT(&search.roots);

	if (search.fd >= 0)
		reply->outcome = FILE_OPENED;
	if (reply->outcome != FILE_NONE || (request->kind != FILE_DEBUG && request->kind != FILE_DWZ))
		return search.fd;
	return debuginfod_ask(&(struct download_request){ request->build_id, .is_live = is_live }, reply);
}
