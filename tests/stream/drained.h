// Reads a whole stream from the scratch folder, as a stage would, and keeps what a test may ask about.
#pragma once

#include "common/stream/reader.h"
#include "common/stream/tally.h"
#include "tests/support/shell.h"
#include "tests/support/synth.h"

struct drained {
	bool is_open; // Otherwise see `err`.
	struct error err;
	struct recording recording;
	struct buffer records; // All that were delivered.
	size_t record_count, in_region_count;
	struct tally tally;
	uint64_t skipped;
	struct ending ending;
	enum exit_status status; // Of the error or the ending.
	const char *message;     // Likewise.
};

// The name is relative to the scratch folder, which becomes the working directory.
struct drained drain(const char *name);
struct drained drain_bytes(const void *bytes, size_t size); // By way of a file named "in".
struct drained drain_endpoint(const struct endpoint *input);

// Sends the file through a pipe on standard input, `piece_size` bytes at a time.
struct drained drain_piped(const char *name, size_t piece_size);

void drained_deinit(struct drained *drained);
#define SCOPED_DRAINED SCOPED(drained_deinit)

// Two events, a COMM, then that many samples with chains of varying depth.
struct synth some_samples(enum stream_kind kind, size_t count);

bool buffers_equal(const struct buffer *a, const struct buffer *b);

// Appends a record of exactly this size, whatever its alignment.
void append_record(struct buffer *out, uint32_t type, const void *fields, size_t size);

// Expects a complete stream with exactly the records of `synth`.
void expect_whole(const struct drained *drained, const struct synth *synth);
