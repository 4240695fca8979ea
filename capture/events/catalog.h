// The events that this machine offers: perf's generic names, the PMUs in sysfs, and the tracepoints.
// A name that is not there is an error with kind ERROR_MISUSE, which suggests the nearest one.
#pragma once

#include "capture/plan.h"
#include "capture/probes/registry.h"

struct suggestion;

struct event_catalog {
	const char *pmu_folder;
	int tracepoint_folder; // -1 until it is first needed.
	struct probe_registry probes;
};

#define CATALOG_OF_THIS_MACHINE ((struct event_catalog){ "/sys/bus/event_source/devices", -1, { .fd = -1 } })

void catalog_deinit(struct event_catalog *catalog);

// Fails with "unknown KIND 'TYPED'", and the suggestion if it is close.
bool fail_unknown(struct error *err, const char *kind, const struct suggestion *suggestion);

// Sets the type and config of a hardware, software or cache event, or of a raw one such as r1a8.
bool generic_event_find(const char *name, struct perf_event_attr *attr);
void generic_events_list(owned_text_list *names);

// Describes `name` as an unknown event, and returns whether a known one is close to it.
bool generic_event_suggest(const char *name, struct error *err);

// Opens `tracepoint_folder`, unless it is open. The functions below do so themselves.
bool tracepoints_open(struct event_catalog *catalog, struct error *err);

// Adds "group:event" for each tracepoint that the pattern, which may have wildcards, matches: at least one.
bool tracepoints_match(struct event_catalog *catalog, const char *pattern, owned_text_list *names,
		       struct error *err);
bool tracepoint_id(struct event_catalog *catalog, const char *name, uint64_t *id, struct error *err);

// Whether a tracepoint whose id has been looked up is that of a kprobe or a uprobe, whoever defined it.
bool tracepoint_is_probe(const struct event_catalog *catalog, const char *name);

// Appends the tracing data that describes these tracepoints, whose ids have been looked up.
bool tracepoints_describe(const struct event_catalog *catalog, const owned_text_list *names,
			  struct buffer *out, struct error *err);

bool pmu_type(const struct event_catalog *catalog, const char *pmu, uint32_t *type, struct error *err);

// Adds the CPUs to which the PMU is confined, if it is.
void pmu_cpus(const struct event_catalog *catalog, const char *pmu, number_list *cpus);

// Adds the PMUs of the CPU's own cores. There are several where cores are of several kinds, as on Intel's
// hybrid CPUs and on big.LITTLE.
void pmu_list_cores(const struct event_catalog *catalog, owned_text_list *names);
bool pmu_is_core(const struct event_catalog *catalog, const char *pmu);

// Returns the name of the PMU that has this type number here, which the caller frees, or NULL.
char *pmu_with_type(const struct event_catalog *catalog, uint32_t type);

// Appends the payload of perf's PMU_MAPPINGS feature, by which readers know what a type number meant here.
void pmu_describe_all(const struct event_catalog *catalog, struct buffer *out);

bool pmu_has_event(const struct event_catalog *catalog, const char *pmu, const char *name);

// Adds "pmu/event/" for each event that a PMU names.
void pmu_list_events(const struct event_catalog *catalog, owned_text_list *names);

// Returns the first PMU that has an event of this name, which the caller frees, or NULL.
char *pmu_with_event(const struct event_catalog *catalog, const char *name);

// Applies config, config1, config2, and if `pmu` is not NULL one of its fields or named events.
// `value` is NULL for a bare term.
bool pmu_apply_term(const struct event_catalog *catalog, const char *pmu, const char *term, const char *value,
		    struct perf_event_attr *attr, struct error *err);
