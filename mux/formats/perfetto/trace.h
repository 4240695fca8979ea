// A Perfetto trace as a run of packets on one timeline. Its clock is BOOTTIME, the only one that Perfetto
// takes for samples and scheduling events alike; times are converted by the latest clock snapshot.
#pragma once

#include "mux/formats/writer.h"
#include "protos/perfetto_trace.pb-c.h"

enum { SHARED_SEQUENCE = 1, FIRST_SESSION_SEQUENCE = 2 };

struct trace {
	const struct writer_context *context;
	uint64_t now; // The current item's time, on the trace's clock.

	// Private.
	bool has_snapshot;
	uint64_t snapshot_time; // On the recording's clock.
	uint64_t offset;        // From the recording's clock to the trace's, modulo 2^64.
	uint64_t floor;         // Times after the snapshot are not converted to less than this.
	struct buffer packed;
};

// Writes the description of the machine.
void trace_init(struct trace *trace, const struct writer_context *context);
void trace_deinit(struct trace *trace);

// Call it first for each item. It moves `now`, and writes the profile's clock snapshot if that is new.
void trace_advance(struct trace *trace, const struct item *item);

// Stamps the packet with the sequence and `now`, and writes it.
void trace_write(struct trace *trace, uint32_t sequence, Perfetto__TracePacket *packet);

// Copies outside text as valid UTF-8, which string fields require, without control characters. The caller
// frees it.
char *trace_text(const char *text);
