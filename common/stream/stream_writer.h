// Writes a stream's bytes to the next stage's queue, or to a file or pipe, waiting when there is no room.
// As with an output_file, the first error sticks until a flush reports it.
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "common/base/output_file.h"
#include "common/stream/endpoint.h"

struct queue_writer;
struct recording;

struct stream_writer {
	struct queue_writer *queue; // NULL when writing to `file`.
	struct output_file file;
	bool reader_has_gone;
};

// For a queue, waits until the next stage is ready, and fails silently if it never is.
bool stream_writer_open(struct stream_writer *writer, const struct endpoint *output, struct error *err);
void stream_writer_deinit(struct stream_writer *writer);

// Writes the preamble, and in a queue whether the recording is live.
void stream_writer_begin(struct stream_writer *writer, const struct recording *recording);
void stream_writer_write(struct stream_writer *writer, const void *bytes, size_t size);

// If the reader has gone, the error is of kind ERROR_READER_GONE: it, or the driver, has the last word.
bool stream_writer_flush(struct stream_writer *writer, struct error *err);
bool stream_writer_commit(struct stream_writer *writer, struct error *err);

// Poll this for no events at all: it reports POLLHUP or POLLERR once the reader has gone.
int stream_writer_fd(const struct stream_writer *writer);
