// The one recording that stands for several. Events are matched by name, and all have the same plain layout,
// so that the samples of any input can be written as theirs.
#pragma once

#include "common/base/arena.h"
#include "common/base/error.h"
#include "common/perf/tracing_data.h"

struct event_match {
	uint32_t index;   // In the merged recording.
	bool has_payload; // Its tracepoint's fields lie as the merged event's do.
};

typedef ARRAY(struct event_match) event_matches;

struct event_origin {
	const char *input;               // The first that has the event.
	struct tracepoint_format format; // Its text is empty if none is known.
	const char *group;               // The names of its group's members there.
	bool has_mixed_rates, has_mixed_formats, has_mixed_groups;
};

// All zeros is an empty one.
struct merged_recording {
	struct recording recording;
	ARRAY(struct event_origin) origins; // By event.
	size_t input_count;
	struct tracing_data tracing;
	struct arena texts;
};

// Adds an input, which may be at any stage of the pipeline, and appends a match for each of its events.
// Fails if one of them has the name of an earlier event but another unit.
bool merged_recording_add(struct merged_recording *merged, const struct recording *input, const char *name,
			  event_matches *out, struct error *err);

// Call it once all inputs are there.
void merged_recording_finish(struct merged_recording *merged);
