// The symbolize head's output. Records gather in a segment, which is written, after the definitions that it
// needs, once workers have named its new locations. Several segments are in flight at a time. Where they are
// cut and where the tables restart depends on the records alone.
#pragma once

#include "common/stream/reader.h"
#include "common/stream/stream_writer.h"
#include "symbolize/head/catalog.h"

enum { MAX_SEGMENTS = 32 };

struct segment {
	struct buffer records;
	size_t record_count;
	struct lookups lookups;
	struct new_rows rows;
	size_t name_bytes; // The catalog's, when the previous segment in this slot of the ring was written.
};

struct segments {
	struct catalog *catalog;
	struct stream_writer *writer;
	struct pool *pool; // NULL once the workers have been ended.
	size_t worker_count;
	struct segment ring[MAX_SEGMENTS];
	uint64_t written, closed; // The segment numbered `closed` is open.
	size_t bytes_in_flight;
	struct buffer definitions;
	struct job urgent_job;
	bool writer_has_failed;
	struct ending failure; // The pool's.
};

// Borrows the catalog and the stream writer.
void segments_init(struct segments *segments, struct catalog *catalog, struct stream_writer *writer,
		   const struct pool_config *workers);
void segments_deinit(struct segments *segments);

static inline struct segment *segments_open(struct segments *segments)
{
	return &segments->ring[segments->closed % MAX_SEGMENTS];
}

// Call after appending each record to the open segment. These three wait if too much is in flight.
void segments_end_record(struct segments *segments);
void segments_cut(struct segments *segments);
void segments_restart(struct segments *segments);

// Writes everything, waiting for its names unless the run must stop, and ends the workers.
// Returns the pool's failure, or NULL.
const struct ending *segments_finish(struct segments *segments);

// Puts one question to a worker and waits for the reply, which lasts until the next call. It is empty if the
// run must stop. No segment is written meanwhile, so the caller may be in the middle of a record.
struct cursor segments_ask_now(struct segments *segments, struct question question, const void *details,
			       size_t size);

void segments_note_time(struct segments *segments, uint64_t record_time);

// Waits for a worker or for input on a descriptor (-1 for none), then writes and flushes what is ready.
void segments_wait(struct segments *segments, int input_fd);

// Whether the pool has failed, the reader has gone, or the user has lost patience.
bool segments_must_stop(const struct segments *segments);
