#include "common/elf/debug_file.h"

#include <stdio.h>
#include <zlib.h>

#include "common/base/error.h"
#include "common/base/text.h"
#include "common/base/units.h"
#include "common/ipc/file_request.h"
#include "common/ipc/heartbeat.h"

enum debug_contents { HOLDS_NOTHING, HOLDS_SYMBOLS, HOLDS_DWARF };

void debug_file_deinit(struct debug_file *debug)
{
	elf_file_deinit(&debug->file);
	free(debug->path);
	free(debug->problem);
	*debug = (struct debug_file){ 0 };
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

static bool is_match(const struct elf_file *file, const struct build_id *id, const uint32_t *checksum)
{
	if (id->size && file->build_id.size)
		return build_id_equal(id, &file->build_id);
	return checksum && checksum_of(file) == *checksum;
}

static enum debug_contents contents_of(const struct elf_file *file)
{
	// A file that dwz made may hold nothing but strings.
	static const char *const dwarf[] = { ".debug_info",   ".zdebug_info", ".debug_frame",
					     ".zdebug_frame", ".debug_str",   ".zdebug_str" };
	for (size_t i = 0; i < COUNT_OF(dwarf); i++)
		if (elf_file_section(file, dwarf[i]))
			return HOLDS_DWARF;
	return elf_file_section(file, ".symtab") ? HOLDS_SYMBOLS : HOLDS_NOTHING;
}

// Keeps the candidate if it is better than the file in *best. Returns what is wrong with it, or NULL.
static const char *consider(int fd, const char *path, const struct build_id *id, const uint32_t *checksum,
			    struct debug_file *best)
{
	SCOPED(elf_file_deinit) struct elf_file file = { 0 };
	struct error err;
	if (!elf_file_open(&file, fd, &err) || !elf_nextscn(file.elf, NULL))
		return "is damaged: install it again";
	if (contents_of(&file) <= contents_of(&best->file))
		return NULL;
	if (!is_match(&file, id, checksum))
		return "is from another build: pass the right one with --debug-dir";
	debug_file_deinit(best);
	*best = (struct debug_file){ file, xstrdup(path) };
	file = (struct elf_file){ 0 };
	return NULL;
}

// `checksum` is the debuglink's, or NULL. `wanted` names the file to the user if there is none.
static bool pick(struct file_request *request, const uint32_t *checksum, const char *wanted,
		 struct debug_file *out)
{
	struct file_reply reply;
	SCOPED_FREE char *first_refusal = NULL;
	do {
		SCOPED_FD int fd = file_request_ask(request, &reply);
		const char *fault =
			fd < 0 ? NULL : consider(fd, reply.text, &request->build_id, checksum, out);
		if (!first_refusal && (fault || reply.outcome == FILE_REFUSED))
			first_refusal = fault ? xasprintf("debug file %s %s", reply.text, fault)
					      : xstrdup(reply.text);
		request->skip++;
	} while (reply.outcome != FILE_NONE && !reply.is_from_server &&
		 contents_of(&out->file) != HOLDS_DWARF);
	if (out->file.elf)
		return true;
	out->problem_kind = first_refusal ? PROBLEM_UNUSABLE_DEBUG_FILE : PROBLEM_NO_DEBUG_FILE;
	out->problem =
		first_refusal
			? xstrdup(first_refusal)
			: xasprintf("no debug file %s%s: install it, or pass its folder with --debug-dir",
				    wanted,
				    reply.is_from_server && reply.outcome == FILE_NONE ? ", nor on debuginfod"
										       : "");
	return false;
}

bool debug_file_open(const struct module *module, const struct elf_file *mapped, struct debug_file *out)
{
	struct file_request request = { FILE_DEBUG, module->number,
					.build_id =
						mapped->build_id.size ? mapped->build_id : module->build_id };
	struct cursor in = elf_section_contents(elf_file_section(mapped, ".gnu_debuglink"));
	const char *link = cursor_text(&in);
	size_t size = strlen(link) + 1;
	cursor_take(&in, ALIGN_UP(size, 4) - size, 1);
	uint32_t checksum = cursor_u32(&in);
	link = in.overrun ? "" : base_name(link);
	if (!*link && !request.build_id.size) {
		out->problem_kind = PROBLEM_NO_DEBUG_LINK;
		out->problem =
			xstrdup("no build id or debuglink to find a debug file by: use an unstripped build");
		return false;
	}
	snprintf(request.name, sizeof(request.name), "%s", link);

	// Distributions name the link after the build id, and then only the full path is of help.
	struct build_id_text hex = build_id_hex(&request.build_id);
	SCOPED_FREE char *wanted =
		request.build_id.size && (!*link || starts_with(link, hex.text + 2))
			? xasprintf(SYSTEM_DEBUG_DIRECTORY "/.build-id/%.2s/%s.debug", hex.text, hex.text + 2)
			: xstrdup(link);
	return pick(&request, *link ? &checksum : NULL, wanted, out);
}

bool debug_file_open_dwz(const struct module *module, const struct elf_file *file, const char *path,
			 struct debug_file *out)
{
	struct cursor in = elf_section_contents(elf_file_section(file, ".gnu_debugaltlink"));
	const char *name = cursor_text(&in);
	struct file_request request = { FILE_DWZ, module->number,
					.build_id = build_id_from(in.next, in.left) };
	snprintf(request.name, sizeof(request.name), "%s", name);
	snprintf(request.referrer, sizeof(request.referrer), "%s", path);
	return !*name || pick(&request, NULL, name, out);
}
