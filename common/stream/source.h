// Where a stream's bytes come from. A source hands them out in pieces of any size and never blocks.
#pragma once

#include "common/stream/reader.h"

#define DAMAGE_CUT_SHORT "is cut short"

enum source_result {
	SOURCE_BYTES,
	SOURCE_WAIT,
	SOURCE_END,
	SOURCE_FAILED, // See `failure`.
};

struct byte_source {
	// A piece is never empty, and lasts until the next call.
	enum source_result (*read)(struct byte_source *source, const uint8_t **bytes, size_t *size);
	int fd;               // To poll after SOURCE_WAIT. Borrowed.
	bool is_contiguous;   // Each piece follows the last in memory, and all of them last.
	uint64_t bytes_given; // So far.
	bool is_cut_short;    // That is the failure, as opposed to damage.
	char failure[160];    // Completes "NAME ...", as in "is cut short".
	// Releases what the source holds, if it is set. The window that owns the source then frees it.
	void (*deinit)(struct byte_source *source);
};

// Each borrows its argument.
struct byte_source *source_of_descriptor(int fd);
struct byte_source *source_of_queue(struct queue_reader *queue);

// Part of a file's mapping. Pages far behind the reader are given back, to be read again if they are touched.
struct byte_source *source_of_region(const struct region *region, size_t offset, size_t size);

// Hands out each piece that it is fed, and then waits.
struct byte_source *source_of_feed(void);
void source_feed(struct byte_source *feed, const uint8_t *bytes, size_t size);
