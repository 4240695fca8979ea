// What is open in the kernel for one source: its rings, and its group of events opened on each CPU for each
// target thread.
#pragma once

#include "capture/perf/attrs.h"
#include "capture/perf/features.h"
#include "capture/perf/ring.h"
#include "capture/perf/target.h"

struct open_event {
	int fd;
	uint32_t cpu_index; // An index into source->cpus and into the rings.
	uint64_t id;
};

struct sampler {
	const struct data_source *source;
	struct sampler *ring_owner; // Itself, unless it shares another's.
	uint64_t ring_bytes;
	struct ring *rings;              // One for each of the source's CPUs; NULL unless it owns some.
	struct perf_event_attr *attrs;   // One for each member, as the kernel accepted it.
	ARRAY(struct open_event) events; // Whole groups, each with its leader first, in order of CPUs.
	bool starts_at_exec;
	uint32_t first_event; // The leader's index in the recording.
};

// What the samplers of a recording have in common.
struct sampler_context {
	const struct target *target;
	struct attr_settings settings;
	struct missing_features missing;
	number_list own_threads;  // To be filtered out of CPU-wide tracepoints.
	bool has_deferred_output; // One event already receives deferred chains; a second would get copies.
};

struct sampler *sampler_create(const struct data_source *source);
void sampler_destroy(struct sampler *sampler);

static inline size_t sampler_ring_count(const struct sampler *sampler)
{
	return sampler->rings ? sampler->source->cpus.count : 0;
}

// Replaces its rings with new ones of ring_bytes. Failure leaves its cause in errno.
bool sampler_open_rings(struct sampler *sampler, clockid_t clock);
void sampler_close_rings(struct sampler *sampler);

// The events are opened switched off.
bool sampler_open_events(struct sampler *sampler, struct sampler_context *context, struct error *err);
void sampler_switch(const struct sampler *sampler, bool on);

struct reading {
	uint64_t value, lost;
};

// Reads the group whose leader is given, into one reading for each member.
bool sampler_read_group(const struct sampler *sampler, const struct open_event *leader,
			struct reading *readings);

#define SAMPLER_EACH_GROUP(leader, sampler)                              \
	for (const struct open_event *leader = (sampler)->events.items;  \
	     leader < (sampler)->events.items + (sampler)->events.count; \
	     leader += (sampler)->source->members.count)
