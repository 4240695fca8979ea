// Tracepoints as tracefs lists them: GROUP/EVENT/id and GROUP/EVENT/format.
#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>

#include "capture/events/catalog.h"
#include "capture/folder.h"
#include "common/base/error.h"
#include "common/base/text.h"
#include "common/base/units.h"
#include "common/perf/tracing_data.h"
#include "common/system/tracefs.h"

bool tracepoints_open(struct event_catalog *catalog, struct error *err)
{
	struct system_finding finding;
	return catalog->tracepoint_folder >= 0 ||
	       (catalog->tracepoint_folder = tracefs_open_events(&finding)) >= 0 ||
	       fail_with_finding(err, &finding);
}

static char *tracepoint_path(const char *name, const char *file)
{
	char *path = xasprintf("%s/%s", name, file);
	path[strcspn(path, ":")] = '/';
	return path;
}

static void list_group(const struct event_catalog *catalog, const char *group, const char *pattern,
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

static void list_matches(const struct event_catalog *catalog, const char *pattern, owned_text_list *names)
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

static bool fail_unknown_tracepoint(const struct event_catalog *catalog, const char *name, struct error *err)
{
	SCOPED_TEXTS owned_text_list all = { 0 };
	list_matches(catalog, "*:*", &all);
	struct suggestion suggestion = { .typed = name };
	ARRAY_EACH (known, &all)
		suggestion_offer(&suggestion, *known);
	return fail_unknown(err, "tracepoint", &suggestion);
}

bool tracepoints_match(struct event_catalog *catalog, const char *pattern, owned_text_list *names,
		       struct error *err)
{
	if (!tracepoints_open(catalog, err))
		return error_prefix(err, "%s", pattern);
	size_t count_before = names->count;
	list_matches(catalog, pattern, names);
	return names->count > count_before || fail_unknown_tracepoint(catalog, pattern, err);
}

bool tracepoint_id(struct event_catalog *catalog, const char *name, uint64_t *id, struct error *err)
{
	if (!tracepoints_open(catalog, err))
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

// The kernel gives each probe a field for its address: __probe_ip, or on return __probe_func.
bool tracepoint_is_probe(const struct event_catalog *catalog, const char *name)
{
	SCOPED_FREE char *path = tracepoint_path(name, "format");
	SCOPED_BUFFER struct buffer format = { 0 };
	return folder_read(catalog->tracepoint_folder, path, MIB, &format) &&
	       strstr(buffer_text(&format), " __probe_");
}

bool tracepoints_describe(const struct event_catalog *catalog, const owned_text_list *names,
			  struct buffer *out, struct error *err)
{
	SCOPED_TEXTS owned_text_list texts = { 0 }; // What the formats borrow.
	SCOPED_TRACING_DATA struct tracing_data data = { .long_size = sizeof(long) };
	ARRAY_EACH (name, names) {
		SCOPED_FREE char *path = tracepoint_path(*name, "format");
		SCOPED_BUFFER struct buffer contents = { 0 };
		if (!folder_read(catalog->tracepoint_folder, path, MIB, &contents))
			return fail(err, "cannot read events/%s in tracefs: %s", path, strerror(errno));
		char *system = xasprintf("%.*s", (int)strcspn(*name, ":"), *name);
		char *text = xstrdup(buffer_text(&contents));
		ARRAY_PUSH(&texts, system);
		ARRAY_PUSH(&texts, text);
		ARRAY_PUSH(&data.formats, (struct tracepoint_format){ system, { text, strlen(text) } });
	}
	tracing_data_encode(&data, out);
	return true;
}
