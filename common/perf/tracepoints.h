// Tracepoint formats from a recording's tracing data, by way of libtraceevent.
#pragma once

#include "common/perf/sample.h"

struct error;
struct tracepoints;

// Never fails: formats that are missing or damaged are simply not known.
struct tracepoints *tracepoints_create(const struct recording *recording);
void tracepoints_destroy(struct tracepoints *tracepoints);

struct tracepoint_field {
	uint32_t offset, size; // In a sample's raw bytes. Size 0 if the event has no such field.
	bool is_number, is_signed;
	bool is_dynamic, is_relative; // __data_loc, and __rel_loc, which is both.
};

struct tracepoint_field tracepoints_field(struct tracepoints *tracepoints, const struct event *event,
					  const char *name);

// Fails, listing the fields that there are, if no sampled event has this one. `alternatives` lists what else
// the user could have meant.
bool tracepoints_check_field(struct tracepoints *tracepoints, const struct recording *recording,
			     const char *name, const char *alternatives, struct error *err);

// These give 0 and "" for a field that is absent or lies outside the payload.
int64_t tracepoint_number(const struct sample *sample, struct tracepoint_field field);
void tracepoint_text(const struct sample *sample, struct tracepoint_field field, char *out, size_t out_size);

// Appends the payload as perf script prints it, or nothing if its format is not known. The text is untrusted.
void tracepoints_print(struct tracepoints *tracepoints, const struct sample *sample, struct buffer *out);

// Appends the value of one field, or nothing if the event lacks it. The text is untrusted.
void tracepoints_print_field(struct tracepoints *tracepoints, const struct sample *sample, const char *name,
			     struct buffer *out);
