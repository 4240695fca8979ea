// Writes a stream's bytes to the next stage's queue, or to a file or pipe, waiting when there is no room.
// As with an output_file, the first error sticks until a flush reports it.
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "common/base/output_file.h"
#include "common/stream/endpoint.h"

struct queue_writer;

struct sink {
	struct queue_writer *queue; // NULL when writing to `file`.
	struct output_file file;
	bool reader_has_gone;
};

// For a queue, waits until the next stage is ready, and fails silently if it never is.
bool sink_open(struct sink *sink, const struct endpoint *output, struct error *err);
void sink_deinit(struct sink *sink);

void sink_write(struct sink *sink, const void *bytes, size_t size);

// If the reader has gone, the error has no message and status EXIT_OK: it, or the driver, has the last word.
bool sink_flush(struct sink *sink, struct error *err);
bool sink_commit(struct sink *sink, struct error *err);

// Poll this for no events at all: it reports POLLHUP or POLLERR once the reader has gone.
int sink_fd(const struct sink *sink);
