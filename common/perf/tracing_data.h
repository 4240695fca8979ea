// The container in which a recording holds the texts of its tracepoint formats. It is untrusted.
#pragma once

#include "common/perf/recording.h"

// Borrowed, and not NUL-terminated.
struct tracing_text {
	const char *bytes;
	size_t size;
};

struct tracepoint_format {
	const char *system;
	struct tracing_text text; // As in tracefs: "name: NAME\nID: NUMBER\nformat:\n..."
};

struct tracing_data {
	uint8_t long_size;
	struct tracing_text header_page, header_event;
	ARRAY(struct tracepoint_format) formats; // Only those that an event of the recording uses.
	struct table format_by_id;               // To its index.
	struct tracing_text printk_formats;      // Lines of the form: 0xADDRESS : "TEXT"
	bool is_whole;
};

// Finds what comes before any damage. The result borrows from the recording.
void tracing_data_init(struct tracing_data *data, const struct recording *recording);
void tracing_data_deinit(struct tracing_data *data);
#define SCOPED_TRACING_DATA SCOPED(tracing_data_deinit)

// NULL unless the event is a tracepoint whose format is there.
const struct tracepoint_format *tracing_data_format(const struct tracing_data *data,
						    const struct event *event);

// Appends "SYSTEM:NAME".
void tracepoint_format_name(const struct tracepoint_format *format, struct buffer *out);

// Appends a container that holds these formats.
void tracing_data_encode(const struct tracing_data *data, struct buffer *out);

// Appends a container, or nothing if there is no call for one. perf crashes on a tracepoint whose format it
// lacks, so each of those is given one without fields.
void tracing_data_for_perf(const struct recording *recording, struct buffer *out);
