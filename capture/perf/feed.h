// A source at work: its rings, and its group of events opened on each CPU for each target thread.
#pragma once

#include "capture/perf/attrs.h"
#include "capture/perf/features.h"
#include "capture/perf/ring.h"
#include "capture/perf/target.h"

struct open_event {
	int fd;
	uint32_t cpu_place; // In source->cpus, and so in the rings.
	uint64_t id;
};

struct feed {
	const struct source *source;
	struct feed *ring_owner; // Itself, unless it shares another's.
	uint64_t ring_bytes;
	struct ring *rings;              // One for each of the source's CPUs; NULL unless it owns some.
	struct perf_event_attr *attrs;   // One for each member, as the kernel accepted it.
	ARRAY(struct open_event) events; // Whole groups, each with its leader first, in order of CPUs.
	bool starts_at_exec;
	uint32_t first_event; // The leader's index in the recording.
};

// What the feeds of a recording have in common.
struct feed_context {
	const struct target *target;
	struct attr_settings settings;
	struct refusals refusals;
	number_list own_threads;  // To be filtered out of CPU-wide tracepoints.
	bool has_deferred_output; // On every CPU. Each further event that asked would get its own copies.
};

struct feed *feed_create(const struct source *source);
void feed_destroy(struct feed *feed);

static inline size_t feed_ring_count(const struct feed *feed)
{
	return feed->rings ? feed->source->cpus.count : 0;
}

// Replaces its rings with new ones of ring_bytes. Failure leaves its cause in errno.
bool feed_open_rings(struct feed *feed, clockid_t clock);
void feed_close_rings(struct feed *feed);

// The events are opened switched off.
bool feed_open_events(struct feed *feed, struct feed_context *context, struct error *err);
void feed_switch(const struct feed *feed, bool on);

struct reading {
	uint64_t value, lost;
};

// Reads the group whose leader is given, into one reading for each member.
bool feed_read_group(const struct feed *feed, const struct open_event *leader, struct reading *readings);

#define FEED_EACH_GROUP(leader, feed)                                \
	for (const struct open_event *leader = (feed)->events.items; \
	     leader < (feed)->events.items + (feed)->events.count; leader += (feed)->source->members.count)
