#include "capture/list.h"

#include <errno.h>
#include <fnmatch.h>
#include <stdio.h>

#include "capture/probes/define.h"
#include "capture/probes/files.h"
#include "capture/probes/sites.h"
#include "common/base/error.h"
#include "common/base/files.h"
#include "common/base/log.h"
#include "common/base/text.h"
#include "common/system/perf_access.h"

struct event_listing {
	const char *pattern;
	size_t count;
};

static bool is_wanted(const struct event_listing *listing, const char *name)
{
	return strcasestr(name, listing->pattern) || !fnmatch(listing->pattern, name, FNM_CASEFOLD);
}

static void print_event(struct event_listing *listing, const char *prefix, const char *name, const char *kind)
{
	SCOPED_BUFFER struct buffer event = { 0 };
	append_printable(&event, prefix, "");
	append_printable(&event, name, "");
	printf("%-54s  %s\n", buffer_text(&event), kind);
	listing->count++;
}

static void list_names(struct event_listing *listing, const owned_text_list *names, const char *kind)
{
	ARRAY_EACH (name, names)
		if (is_wanted(listing, *name))
			print_event(listing, "", *name, kind);
}

// Only trying tells which of the generic hardware events a PMU has.
static void list_generic_events(struct event_listing *listing)
{
	SCOPED_TEXTS owned_text_list names = { 0 };
	generic_events_list(&names);
	ARRAY_EACH (name, &names) {
		struct perf_event_attr attr = { .size = PERF_ATTR_SIZE_VER5,
						.disabled = true,
						.exclude_kernel = true,
						.exclude_hv = true };
		generic_event_find(*name, &attr);
		bool is_software = attr.type == PERF_TYPE_SOFTWARE;
		if (is_wanted(listing, *name) && (is_software || perf_event_opens(&attr, -1)))
			print_event(listing, "", *name, is_software ? "software" : "hardware");
	}
}

static void list_machine(struct event_listing *listing, struct event_catalog *catalog)
{
	struct error err;
	if (!perf_access_check(ACCESS_OWN_PROCESSES, &err))
		log_warning("generic hardware events are not listed: %s", err.message);
	list_generic_events(listing);
	SCOPED_TEXTS owned_text_list of_pmus = { 0 };
	pmu_list_events(catalog, &of_pmus);
	list_names(listing, &of_pmus, "PMU event");
	SCOPED_TEXTS owned_text_list tracepoints = { 0 };
	if (!tracepoints_match(catalog, "*:*", &tracepoints, &err))
		log_warning("tracepoints are not listed: %s", err.message);
	list_names(listing, &tracepoints, "tracepoint");
}

static int compare_sites(const void *a, const void *b)
{
	return strcmp(((const struct site *)a)->name, ((const struct site *)b)->name);
}

static void list_sites(struct event_listing *listing, const char *prefix, struct sites *sites)
{
	static const char *const kinds[] = { [SITE_FUNCTION] = "function",
					     [SITE_GO_FUNCTION] = "function",
					     [SITE_RESOLVER] = "indirect function, which cannot be probed",
					     [SITE_MARKER] = "marker" };
	ARRAY_SORT(&sites->list, compare_sites);
	ARRAY_EACH (site, &sites->list)
		if ((site == sites->list.items || compare_sites(site - 1, site)) &&
		    is_wanted(listing, site->name))
			print_event(listing, prefix, site->name, kinds[site->kind]);
}

static bool list_probes(struct event_listing *listing, enum probe_kind kind, const char *file_name,
			struct error *err)
{
	SCOPED(sites_deinit) struct sites sites = { 0 };
	if (kind == PROBE_KERNEL) {
		sites_read_kernel(&sites);
		list_sites(listing, probe_prefix(kind), &sites);
		return true;
	}
	SCOPED(probed_files_deinit) probed_file_list files = { 0 };
	if (!probed_files_find(file_name, &(number_list){ 0 }, &files, err))
		return false;
	if (!sites_read(files.items->fd, kind == PROBE_MARKER, &sites, err))
		return error_prefix(err, "%s", files.items->path);
	SCOPED_FREE char *prefix = xasprintf("%s%s:", probe_prefix(kind), file_name);
	list_sites(listing, prefix, &sites);
	return true;
}

static bool list_file(struct event_listing *listing, const char *name, struct error *err)
{
	listing->pattern = "";
	return list_probes(listing, PROBE_ENTRY, name, err) && list_probes(listing, PROBE_MARKER, name, err);
}

static bool list_matches(struct event_listing *listing, struct event_catalog *catalog, struct error *err)
{
	const char *pattern = listing->pattern;
	SCOPED(probe_deinit) struct probe probe = { 0 };
	if (probe_split(pattern, &probe)) {
		listing->pattern = probe.name;
		return (probe.kind != PROBE_KERNEL || probes_are_supported(catalog, probe.kind, err)) &&
		       list_probes(listing, probe.kind, probe.file, err);
	}
	if (*pattern == '/' || starts_with(pattern, "./") || starts_with(pattern, "../"))
		return list_file(listing, pattern, err);
	list_machine(listing, catalog);
	struct error unused;
	if (!listing->count)
		list_file(listing, pattern, &unused);
	return true;
}

bool list_events(struct event_catalog *catalog, const char *pattern, struct error *err)
{
	struct event_listing listing = { pattern };
	if (!list_matches(&listing, catalog, err))
		return false;
	if (fflush(stdout) != 0 || ferror(stdout))
		return errno == EPIPE ? fail_reader_gone(err)
				      : fail(err, "cannot write the list: %s", strerror(errno));
	return listing.count || fail(err, "nothing matches '%s'", pattern);
}
