#include "capture/probes/define.h"

#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>

#include "capture/probes/fields.h"
#include "capture/probes/files.h"
#include "capture/probes/nearest.h"
#include "common/base/error.h"
#include "common/base/log.h"
#include "common/base/table.h"

// One probe on its way into the kernel.
struct probe_definition {
	const struct probe_registry *registry;
	const char *text;
	struct probe probe;
	const char *event;
};

static bool is_match(const struct site *site, const char *name)
{
	return !strcmp(site->name, name) || !strcmp(site->symbol, name);
}

// Overloads and static functions share a name, so there may be several. Several tables may list each.
static bool keep_matches(const struct probe *probe, const char *path, struct sites *sites, struct error *err)
{
	SCOPED(table_deinit) struct table offsets = { 0 };
	size_t count = 0;
	ARRAY_EACH (site, &sites->list)
		if (is_match(site, probe->name) && !table_put(&offsets, site->offset)->number++)
			sites->list.items[count++] = *site;
	if (count) {
		sites->list.count = count;
		return true;
	}
	struct nearest_names nearest = { .typed = probe->name };
	ARRAY_EACH (site, &sites->list)
		nearest_names_offer(&nearest, site->name);
	return fail_with_nearest(err, path, probe->kind == PROBE_MARKER ? "marker" : "function", &nearest);
}

static bool check_sites(const struct probe *probe, const struct sites *sites, struct error *err)
{
	if (probe->kind == PROBE_RETURN && sites->is_go)
		return fail_misuse(err, "a return probe would crash a Go program, whose stacks move");
	ARRAY_EACH (site, &sites->list)
		if (site->kind == SITE_RESOLVER)
			return fail_misuse(
				err,
				"%s only chooses among versions for different processors; probe one of "
				"those, which the debug file names: unspool list 'uprobe:%s:*%s*'",
				probe->name, probe->file, probe->name);
	return true;
}

static struct marker_fields choose_marker_fields(const char *text, const struct sites *sites)
{
	struct marker_fields fields = { 0 };
	ARRAY_EACH (site, &sites->list)
		marker_fields_note(&fields, site->operands, sites->machine);
	for (size_t i = 0; i < fields.count; i++)
		if (fields.items[i].is_left_out)
			log_warning(
				"%s is recorded without arg%zu, which lies where a probe cannot read it, or differs in size "
				"between the marker's places",
				text, i);
	return fields;
}

static bool define_in_file(const struct probe_definition *definition, const struct probed_file *file,
			   struct error *err)
{
	const struct probe *probe = &definition->probe;
	SCOPED(sites_deinit) struct sites sites = { 0 };
	if (!sites_read(file->fd, probe->kind == PROBE_MARKER, &sites, err))
		return error_prefix(err, "%s", file->path);
	if (!keep_matches(probe, file->path, &sites, err) || !check_sites(probe, &sites, err))
		return false;
	const struct marker_fields fields = choose_marker_fields(definition->text, &sites);
	ARRAY_EACH (site, &sites.list) {
		// By its descriptor it is the file that was read, even if its path has spaces or is gone.
		SCOPED_BUFFER struct buffer place = { 0 };
		buffer_printf(&place, "/proc/self/fd/%d:0x%" PRIx64, file->fd, site->offset);
		if (site->semaphore_offset)
			buffer_printf(&place, "(0x%" PRIx64 ")", site->semaphore_offset);
		if (probe->kind == PROBE_MARKER)
			append_marker_fields(&place, &fields, site->operands, sites.machine);
		else
			append_function_fields(&place, probe->kind, site->kind, sites.machine);
		if (!probe_registry_add(definition->registry, definition->event, probe->kind == PROBE_RETURN,
					buffer_text(&place)))
			return fail(err, "the kernel refuses a probe at offset 0x%" PRIx64 " of %s: %s",
				    site->offset, file->path, strerror(errno));
	}
	log_detail("%s: %zu places in %s", definition->text, sites.list.count, file->path);
	return true;
}

static bool define_in_files(const struct probe_definition *definition, const number_list *pids,
			    struct error *err)
{
	SCOPED(probed_files_deinit) probed_file_list files = { 0 };
	if (!probed_files_find(definition->probe.file, pids, &files, err))
		return false;
	ARRAY_EACH (file, &files)
		if (!define_in_file(definition, file, err))
			return false;
	return true;
}

static bool define_in_kernel(const struct probe_definition *definition, struct error *err)
{
	const char *name = definition->probe.name;
	SCOPED_BUFFER struct buffer place = { 0 };
	buffer_append_text(&place, name);
	append_function_fields(&place, PROBE_KERNEL, SITE_FUNCTION, 0);
	// To the kernel, these would start an address, a file, a field, a comment or a second command.
	bool is_symbol = !isdigit((unsigned char)*name) && !strpbrk(name, "+-/:%# \t\n");
	if (is_symbol &&
	    probe_registry_add(definition->registry, definition->event, false, buffer_text(&place)))
		return true;
	const char *cause = errno == EADDRNOTAVAIL ? "several functions have that name" : strerror(errno);
	SCOPED(sites_deinit) struct sites sites = { 0 };
	sites_read_kernel(&sites);
	return keep_matches(&definition->probe, "the kernel", &sites, err) &&
	       fail(err, "the kernel refuses a probe on %s: %s", name, cause);
}

bool probes_are_supported(struct event_catalog *catalog, enum probe_kind kind, struct error *err)
{
	bool is_kernel = kind == PROBE_KERNEL;
	return tracepoints_open(catalog, err) &&
	       (faccessat(catalog->tracepoint_folder, is_kernel ? "../kprobe_events" : "../uprobe_events",
			  F_OK, 0) == 0 ||
		fail(err, "this kernel was built without CONFIG_%cPROBE_EVENTS", is_kernel ? 'K' : 'U'));
}

bool probe_define(struct event_catalog *catalog, char **tracepoint, const number_list *pids,
		  struct error *err)
{
	SCOPED(probe_deinit) struct probe probe = { 0 };
	if (!probe_parse(*tracepoint, &probe, err) || !probes_are_supported(catalog, probe.kind, err) ||
	    !probe_registry_open(&catalog->probes, catalog->tracepoint_folder, err))
		return false;
	SCOPED_FREE char *text = *tracepoint;
	*tracepoint = probe_registry_name(&catalog->probes);
	const struct probe_definition definition = { &catalog->probes, text, probe, *tracepoint };
	return probe.kind == PROBE_KERNEL ? define_in_kernel(&definition, err)
					  : define_in_files(&definition, pids, err);
}

void probes_sweep(struct event_catalog *catalog)
{
	struct error unused;
	if (!geteuid() && tracepoints_open(catalog, &unused))
		probe_registry_sweep(catalog->tracepoint_folder);
}
