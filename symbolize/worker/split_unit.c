#include "symbolize/worker/split_unit.h"

#include <dwarf.h>
#include <fcntl.h>
#include <stdarg.h>
#include <stdio.h>

#include "common/base/text.h"
#include "common/ipc/file_request.h"
#include "symbolize/worker/scopes.h"

static bool is_joining;
static int offered_fd = -1;

// Only libdw can join a skeleton to its unit, and it insists on opening the .dwo file itself, which a worker
// may not do. So this program replaces open(), and hands libdw the descriptor that the head has sent.
int open_for_libdw(const char *path, int flags, ...) __asm__("open");
int open_for_libdw(const char *path, int flags, ...)
{
	if (is_joining) // Newer versions try a package file first.
		return ends_with(path, ".dwp") ? -1 : fd_take(&offered_fd);
	va_list args;
	va_start(args, flags);
	mode_t mode = (flags & O_CREAT) || (flags & O_TMPFILE) == O_TMPFILE ? va_arg(args, mode_t) : 0;
	va_end(args);
	return openat(AT_FDCWD, path, flags, mode);
}

char *split_unit_follow(Dwarf_Die *entry, const char *directory, uint32_t module)
{
	const char *name = entry_text(entry, DW_AT_dwo_name) ?: entry_text(entry, DW_AT_GNU_dwo_name) ?: "";
	bool is_relative = name[0] != '/' && directory;
	struct file_request request = { FILE_DWO, module };
	snprintf(request.name, sizeof(request.name), "%s%s%s", is_relative ? directory : "",
		 is_relative ? "/" : "", name);
	struct file_reply reply;
	offered_fd = file_request_ask(&request, &reply);
	if (reply.outcome == FILE_REFUSED)
		return xstrdup(reply.text);
	if (offered_fd < 0)
		return xasprintf(
			"no split debug file %s, so no inlined functions: put it there (.dwp is not read)",
			request.name);
	Dwarf_Die split = { 0 };
	is_joining = true;
	dwarf_cu_info(entry->cu, NULL, NULL, NULL, &split, NULL, NULL, NULL);
	is_joining = false;
	fd_release(&offered_fd);
	if (!split.addr)
		return xasprintf(
			"split debug file %s is from another build or unreadable, so no inlined functions: "
			"rebuild it, without zstd",
			request.name);
	*entry = split;
	return NULL;
}
