#include "common/elf/debug_file.h"

#include <errno.h>
#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <zlib.h>

#include "common/base/error.h"
#include "common/base/files.h"
#include "common/base/text.h"
#include "common/base/units.h"
#include "common/pool/worker.h"
#include "common/process/debuginfod.h"

#define SYSTEM_DIRECTORY "/usr/lib/debug"

enum worth { WORTH_NOTHING, WORTH_SYMBOLS, WORTH_DWARF };

struct debug_file_search {
	const struct debug_search *request;
	struct debug_roots roots;
	struct build_id id;
	const char *link; // The name in .gnu_debuglink, or NULL.
	uint32_t link_checksum;

	struct elf_file best;
	enum worth best_worth;
	char *best_path;
	char *obstacle;    // Why the first file that was there could not be used.
	bool server_lacks; // debuginfod was asked, and does not have it.
};

struct debug_roots debug_roots_of(const struct module *module, const struct search_paths *paths)
{
	struct debug_roots roots = { 0 };
	if (paths->symfs)
		roots.prefixes[roots.count++] = xstrdup(paths->symfs);
	if (module->viewer_pid)
		roots.prefixes[roots.count++] = xasprintf("/proc/%u/root", module->viewer_pid);
	roots.prefixes[roots.count++] = xstrdup("");
	return roots;
}

void debug_roots_deinit(struct debug_roots *roots)
{
	while (roots->count)
		free(roots->prefixes[--roots->count]);
}

static void search_deinit(struct debug_file_search *search)
{
	debug_roots_deinit(&search->roots);
	elf_file_deinit(&search->best);
	free(search->best_path);
	free(search->obstacle);
}

static void read_debuglink(struct debug_file_search *search, const struct elf_file *mapped)
{
	struct cursor in = elf_section_contents(elf_file_section(mapped, ".gnu_debuglink"));
	const char *name = cursor_text(&in);
	size_t size = strlen(name) + 1;
	cursor_take(&in, ALIGN_UP(size, 4) - size, 1);
	search->link_checksum = cursor_u32(&in);
	if (!in.overrun && *name)
		search->link = base_name(name);
}

static uint32_t checksum_of(const struct elf_file *file)
{
	uLong checksum = 0;
	for (size_t done = 0; done < file->size; done += 64 * MIB) {
		checksum = crc32(checksum, file->bytes + done, (uInt)MIN(file->size - done, 64 * MIB));
		worker_progress();
	}
	return (uint32_t)checksum;
}

static bool is_match(const struct debug_file_search *search, const struct elf_file *file)
{
	if (search->id.size && file->build_id.size)
		return build_id_equal(&search->id, &file->build_id);
	return search->link && checksum_of(file) == search->link_checksum;
}

static enum worth worth_of(const struct elf_file *file)
{
	// A file that dwz made may hold nothing but strings.
	static const char *const dwarf[] = { ".debug_info",   ".zdebug_info", ".debug_frame",
					     ".zdebug_frame", ".debug_str",   ".zdebug_str" };
	for (size_t i = 0; i < COUNT_OF(dwarf); i++)
		if (elf_file_section(file, dwarf[i]))
			return WORTH_DWARF;
	return elf_file_section(file, ".symtab") ? WORTH_SYMBOLS : WORTH_NOTHING;
}

static void note_obstacle(struct debug_file_search *search, const char *path, const char *why)
{
	if (!search->obstacle)
		search->obstacle = xasprintf("debug file %s %s", path, why);
}

static void try_descriptor(struct debug_file_search *search, int fd, const char *path)
{
	SCOPED(elf_file_deinit) struct elf_file file = { 0 };
	struct error err;
	if (!elf_file_open(&file, fd, &err) || !elf_nextscn(file.elf, NULL)) {
		note_obstacle(search, path, "is damaged: install it again");
		return;
	}
	enum worth worth = worth_of(&file);
	if (worth <= search->best_worth)
		return;
	if (!is_match(search, &file)) {
		note_obstacle(search, path, "is from another build: pass the right one with --debug-dir");
		return;
	}
	struct elf_file beaten = search->best;
	search->best = file;
	file = beaten;
	search->best_worth = worth;
	free(search->best_path);
	search->best_path = xstrdup(path);
}

__attribute__((format(printf, 2, 3))) static void try_path(struct debug_file_search *search,
							   const char *format, ...)
{
	if (search->best_worth == WORTH_DWARF)
		return;
	char path[PATH_MAX];
	va_list args;
	va_start(args, format);
	vsnprintf(path, sizeof(path), format, args);
	va_end(args);
	SCOPED_FD int fd = open_regular(path);
	if (fd >= 0)
		try_descriptor(search, fd, path);
	else if (errno == EACCES && access(path, F_OK) == 0)
		note_obstacle(search, path, "is not readable: change its permissions");
}

static void try_build_id(struct debug_file_search *search)
{
	if (!search->id.size)
		return;
	struct build_id_text hex = build_id_hex(&search->id);
	SCOPED_FREE char *entry = xasprintf(".build-id/%.2s/%s", hex.text, hex.text + 2);
	ARRAY_EACH (directory, &search->request->paths->debug_dirs)
		try_path(search, "%s/%s.debug", *directory, entry);
	for (size_t i = 0; i < search->roots.count; i++)
		try_path(search, "%s" SYSTEM_DIRECTORY "/%s.debug", search->roots.prefixes[i], entry);

	const char *chosen = getenv("PERF_BUILDID_DIR");
	SCOPED_FREE char *perf_cache =
		chosen ? xstrdup(chosen) : xasprintf("%s/.debug", getenv("HOME") ?: "");
	try_path(search, "%s/%s/debug", perf_cache, entry);
	try_path(search, "%s/%s/elf", perf_cache, entry); // It may have been cached before it was stripped.
}

// Looks for a file of this name where GDB would, and directly in each directory that the user named.
static void try_name(struct debug_file_search *search, const char *module_path, const char *name)
{
	SCOPED_FREE char *folder = xstrndup(module_path, (size_t)(base_name(module_path) - module_path));
	ARRAY_EACH (directory, &search->request->paths->debug_dirs) {
		try_path(search, "%s/%s", *directory, name);
		try_path(search, "%s%s%s", *directory, folder, name);
	}
	for (size_t i = 0; i < search->roots.count; i++) {
		const char *root = search->roots.prefixes[i];
		if (strcmp(name, base_name(module_path)) != 0)
			try_path(search, "%s%s%s", root, folder, name);
		try_path(search, "%s%s.debug/%s", root, folder, name);
		try_path(search, "%s" SYSTEM_DIRECTORY "%s%s", root, folder, name);
	}
}

static void try_names(struct debug_file_search *search, const char *module_path)
{
	if (module_path[0] != '/')
		return;
	if (search->link)
		try_name(search, module_path, search->link);
	if (!search->id.size)
		return;
	SCOPED_FREE char *customary = xasprintf("%s.debug", base_name(module_path));
	try_name(search, module_path, customary);
	try_name(search, module_path, base_name(module_path));
}

static void try_servers(struct debug_file_search *search)
{
	if (search->best_worth == WORTH_DWARF || !search->id.size || !debuginfod_is_configured())
		return;
	struct error err;
	SCOPED_FD int fd = search->request->may_download
				   ? debuginfod_fetch(DEBUGINFOD_DEBUG_FILE, &search->id, &err)
				   : debuginfod_fetch_briefly(DEBUGINFOD_DEBUG_FILE, &search->id, &err);
	if (fd >= 0)
		try_descriptor(search, fd, "from debuginfod");
	else if (err.kind != ERROR_DAMAGED)
		search->server_lacks = true;
	else if (!search->obstacle)
		search->obstacle = xstrdup(err.message);
}

// `wanted` is the file to name if there was none.
static bool conclude(struct debug_file_search *search, const char *wanted, struct elf_file *out,
		     struct error *err)
{
	if (search->best.elf) {
		*out = search->best;
		search->best = (struct elf_file){ 0 };
		return true;
	}
	if (search->obstacle)
		return fail_damaged(err, "%s", search->obstacle);
	if (!wanted)
		return fail(err, "no build id or debuglink to find a debug file by: use an unstripped build");
	return fail(err, "no debug file %s%s: install it, or pass its folder with --debug-dir", wanted,
		    search->server_lacks ? ", nor on debuginfod" : "");
}

bool debug_file_open(const struct module *module, const struct elf_file *mapped,
		     const struct debug_search *request, struct elf_file *out, char **found_path,
		     struct error *err)
{
	SCOPED(search_deinit)
	struct debug_file_search search = { .request = request,
					    .roots = debug_roots_of(module, request->paths),
					    .id = mapped->build_id.size ? mapped->build_id
									: module->build_id };
	read_debuglink(&search, mapped);
	try_build_id(&search);
	try_names(&search, module->path);
	try_servers(&search);

	// Distributions name the link after the build id, and then only the full path is of help.
	struct build_id_text hex = build_id_hex(&search.id);
	SCOPED_FREE char *wanted = NULL;
	if (search.id.size && (!search.link || starts_with(search.link, hex.text + 2)))
		wanted = xasprintf(SYSTEM_DIRECTORY "/.build-id/%.2s/%s.debug", hex.text, hex.text + 2);
	else if (search.link)
		wanted = xstrdup(search.link);
	if (!conclude(&search, wanted, out, err))
		return false;
	if (found_path)
		*found_path = xstrdup(search.best_path);
	return true;
}

static void try_shared_part_at(struct debug_file_search *search, const char *name, const char *debug_path)
{
	ARRAY_EACH (directory, &search->request->paths->debug_dirs) {
		try_path(search, "%s/%s", *directory, base_name(name));
		if (starts_with(name, SYSTEM_DIRECTORY "/"))
			try_path(search, "%s%s", *directory, name + strlen(SYSTEM_DIRECTORY));
	}
	// A relative name starts from the real file, not from a link in a build-id tree.
	SCOPED_FREE char *real_path = realpath(debug_path, NULL);
	const char *start = real_path ?: debug_path;
	int folder_length = name[0] == '/' ? 0 : (int)(base_name(start) - start);
	for (size_t i = 0; i < search->roots.count; i++)
		try_path(search, "%s%.*s%s", search->roots.prefixes[i], folder_length, start, name);
}

bool debug_file_open_shared_part(const struct module *module, const struct elf_file *debug,
				 const char *debug_path, const struct debug_search *request,
				 struct elf_file *out, struct error *err)
{
	struct cursor in = elf_section_contents(elf_file_section(debug, ".gnu_debugaltlink"));
	const char *name = cursor_text(&in);
	if (!*name) {
		*out = (struct elf_file){ 0 };
		return true;
	}
	SCOPED(search_deinit)
	struct debug_file_search search = { .request = request,
					    .roots = debug_roots_of(module, request->paths),
					    .id = build_id_from(in.next, in.left) };
	try_shared_part_at(&search, name, debug_path);
	try_build_id(&search);
	try_servers(&search);
	return conclude(&search, name, out, err);
}
