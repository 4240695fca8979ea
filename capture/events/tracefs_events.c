// Tracepoints as tracefs lists them: GROUP/EVENT/id and GROUP/EVENT/format.
#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>

#include "capture/events/catalog.h"
#include "capture/folder.h"
#include "common/base/error.h"
#include "common/base/text.h"
#include "common/base/units.h"
#include "common/system/tracefs.h"

static bool open_folder(struct catalog *catalog, struct error *err)
{
	if (catalog->tracepoint_folder < 0)
		catalog->tracepoint_folder = tracefs_open_events(err);
	return catalog->tracepoint_folder >= 0;
}

static char *tracepoint_path(const char *name, const char *file)
{
	char *path = xasprintf("%s/%s", name, file);
	path[strcspn(path, ":")] = '/';
	return path;
}

static void list_group(const struct catalog *catalog, const char *group, const char *pattern,
		       owned_text_list *names)
{
	SCOPED_TEXTS owned_text_list events = { 0 };
	folder_list(catalog->tracepoint_folder, group, &events);
	ARRAY_EACH (event, &events) {
		if (fnmatch(pattern, *event, 0) != 0)
			continue;
		SCOPED_FREE char *id_path = xasprintf("%s/%s/id", group, *event);
		if (faccessat(catalog->tracepoint_folder, id_path, F_OK, 0) == 0)
			ARRAY_PUSH(names, xasprintf("%s:%s", group, *event));
	}
}

static void list_matches(const struct catalog *catalog, const char *pattern, owned_text_list *names)
{
	SCOPED_FREE char *group_pattern = xstrdup(pattern);
	char *event_pattern = group_pattern;
	strsep(&event_pattern, ":");
	SCOPED_TEXTS owned_text_list groups = { 0 };
	folder_list(catalog->tracepoint_folder, ".", &groups);
	ARRAY_EACH (group, &groups)
		if (event_pattern && fnmatch(group_pattern, *group, 0) == 0)
			list_group(catalog, *group, event_pattern, names);
}

static bool fail_unknown_tracepoint(const struct catalog *catalog, const char *name, struct error *err)
{
	SCOPED_TEXTS owned_text_list all = { 0 };
	list_matches(catalog, "*:*", &all);
	struct suggestion suggestion = { .typed = name };
	ARRAY_EACH (known, &all)
		suggestion_offer(&suggestion, *known);
	return fail_unknown(err, "tracepoint", &suggestion);
}

bool tracepoints_match(struct catalog *catalog, const char *pattern, owned_text_list *names,
		       struct error *err)
{
	if (!open_folder(catalog, err))
		return error_prefix(err, "%s", pattern);
	size_t count_before = names->count;
	list_matches(catalog, pattern, names);
	return names->count > count_before || fail_unknown_tracepoint(catalog, pattern, err);
}

bool tracepoint_id(struct catalog *catalog, const char *name, uint64_t *id, struct error *err)
{
	if (!open_folder(catalog, err))
		return false;
	const char *colon = strchr(name, ':');
	if (!colon || !is_entry_name(name) || !is_entry_name(colon + 1))
		return fail_unknown_tracepoint(catalog, name, err);
	SCOPED_FREE char *path = tracepoint_path(name, "id");
	SCOPED_FREE char *text = folder_read_line(catalog->tracepoint_folder, path);
	if (!text && errno == EACCES)
		return fail(err, "tracefs does not let this user read the tracepoint %s; run as root", name);
	return (text && parse_count(text, id)) || fail_unknown_tracepoint(catalog, name, err);
}

static void append_string(struct buffer *out, const char *text, size_t length)
{
	buffer_append(out, text, length);
	buffer_append_u8(out, 0);
}

static bool append_file(const struct catalog *catalog, const char *path, struct buffer *out,
			struct error *err)
{
	SCOPED_BUFFER struct buffer contents = { 0 };
	if (!folder_read(catalog->tracepoint_folder, path, MIB, &contents))
		return fail(err, "cannot read events/%s in tracefs: %s", path, strerror(errno));
	buffer_append_u64(out, contents.size);
	buffer_append(out, contents.bytes, contents.size);
	return true;
}

static bool append_header(const struct catalog *catalog, const char *name, struct buffer *out,
			  struct error *err)
{
	append_string(out, name, strlen(name));
	return append_file(catalog, name, out, err);
}

bool tracing_data_encode(const struct catalog *catalog, const owned_text_list *names, struct buffer *out,
			 struct error *err)
{
	static const char magic_and_version[] = "\x17\x08\x44tracing0.6";
	buffer_append(out, magic_and_version, sizeof(magic_and_version));
	buffer_append_u8(out, 0); // Little-endian.
	buffer_append_u8(out, sizeof(long));
	buffer_append_u32(out, (uint32_t)getpagesize());
	if (!append_header(catalog, "header_page", out, err) ||
	    !append_header(catalog, "header_event", out, err))
		return false;
	buffer_append_u32(out, 0); // ftrace's own formats.

	// A group may be listed more than once, so each tracepoint gets an entry to itself.
	buffer_append_u32(out, (uint32_t)names->count);
	ARRAY_EACH (name, names) {
		append_string(out, *name, strcspn(*name, ":"));
		buffer_append_u32(out, 1);
		SCOPED_FREE char *path = tracepoint_path(*name, "format");
		if (!append_file(catalog, path, out, err))
			return false;
	}
	buffer_append_u32(out, 0); // Kernel symbols.
	buffer_append_u32(out, 0); // printk formats.
	buffer_append_u64(out, 0); // Command names.
	return true;
}
