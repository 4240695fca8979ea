// What is open in the kernel for one source: its rings, and its group of events opened on each CPU for each
// target thread.
#pragma once

#include "capture/bpf/stack_copier.h"
#include "capture/perf/attrs.h"
#include "capture/perf/features.h"
#include "capture/perf/ring.h"
#include "capture/perf/target_clock.h"
#include "common/model/counter_times.h"

struct reading {
	uint64_t value, lost;
	uint64_t enabled_ns, running_ns; // The group's; 0 unless its read_format asks for them.
};

struct open_event {
	int fd;             // -1 for an event of a CPU that has not been online yet.
	uint32_t cpu_index; // An index into source->cpus and into the rings.
	uint64_t id;        // The one that the stream declares.
	bool is_connected;  // To its ring, if it has one.
	struct reading last_reading;
	uint64_t stopped_at_ns; // One more than its time enabled, while that seems to stand still; else 0.
};

struct sampler {
	const struct data_source *source;
	struct sampler *ring_owner; // Itself, unless it shares another's.
	struct stack_copier *copier;
	uint64_t ring_bytes;
	struct ring *rings;              // One for each of the source's CPUs; NULL unless it owns some.
	struct perf_event_attr *attrs;   // One for each member, as the kernel accepted it.
	ARRAY(struct open_event) events; // Whole groups, each with its leader first, in order of CPUs.
	bool starts_at_exec;
	bool is_on;
	uint32_t lowered_dump_bytes; // If its dumps are small because it fires so often; else 0.
	struct counter_times times;  // So far, if it has hardware events.
	struct target_clock clock;   // Open if it has hardware events that are attached to threads.
	uint32_t first_event;        // The leader's index in the recording.
};

// What the samplers of a recording have in common.
struct sampler_context {
	const struct target *target;
	struct attr_settings settings;
	struct missing_features missing;
	// Events that were opened during the recording use the ids that were declared for their CPU.
	struct table declared_ids; // By the kernel's id.
	uint32_t reserved_id_count;
	number_list own_threads;  // To be filtered out of CPU-wide tracepoints.
	bool has_deferred_output; // One event already receives deferred chains; a second would get copies.
};

struct sampler *sampler_create(const struct data_source *source);
void sampler_destroy(struct sampler *sampler);

static inline size_t sampler_ring_count(const struct sampler *sampler)
{
	return sampler->rings ? sampler->source->cpus.count : 0;
}

// Replaces its rings with new ones of ring_bytes, on the CPUs that are online. Failure leaves its cause in
// errno.
bool sampler_open_rings(struct sampler *sampler, clockid_t clock);
void sampler_close_rings(struct sampler *sampler);

// The events are opened switched off.
bool sampler_open_events(struct sampler *sampler, struct sampler_context *context, struct error *err);
void sampler_switch(struct sampler *sampler, bool on);

// Makes it record a CPU that has come online. Sets *had_gap if that took anything, so that something may have
// been missed. A ring's owner must do so before those that share the ring.
bool sampler_resume_cpu(struct sampler *sampler, struct sampler_context *context, uint32_t cpu, bool *had_gap,
			struct error *err);

// Reads the group whose leader is given, into one reading for each member.
bool sampler_read_group(const struct sampler *sampler, const struct open_event *leader,
			struct reading *readings);

#define SAMPLER_EACH_GROUP(leader, sampler)                              \
	for (struct open_event *leader = (sampler)->events.items;        \
	     leader < (sampler)->events.items + (sampler)->events.count; \
	     leader += (sampler)->source->members.count)
