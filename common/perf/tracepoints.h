// Tracepoint formats from a recording's tracing data, by way of libtraceevent.
#pragma once

#include "common/perf/sample.h"

struct tracepoints;

// Never fails: formats that are missing or damaged are simply not known.
struct tracepoints *tracepoints_create(const struct recording *recording);
void tracepoints_destroy(struct tracepoints *tracepoints);

struct tracepoint_field {
	uint32_t offset, size; // In a sample's raw bytes. Size 0 if the event has no such field.
	bool is_signed;
	bool is_dynamic, is_relative; // __data_loc, and __rel_loc, which is both.
};

struct tracepoint_field tracepoints_field(struct tracepoints *tracepoints, const struct event *event,
					  const char *name);

// These give 0 and "" for a field that is absent or lies outside the payload.
int64_t tracepoint_number(const struct sample *sample, struct tracepoint_field field);
void tracepoint_text(const struct sample *sample, struct tracepoint_field field, char *out, size_t out_size);

// Appends the payload as perf script prints it, or nothing if its format is not known. The text is untrusted.
void tracepoints_print(struct tracepoints *tracepoints, const struct sample *sample, struct buffer *out);
