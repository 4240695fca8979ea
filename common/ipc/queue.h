// A shared-memory byte queue with one writer and one reader, who share no lock.
//
// The memory is a chain of blocks. The writer always takes the lowest free one, so a reader that keeps up
// keeps the traffic in a small, hot region. The reader may hold blocks and release them in any order.
// The two ends share a socket, which carries the memory's descriptor, then wake-ups, and whose closing
// tells each end that the other has gone. Only committed and flushed bytes are ever read, so a writer
// that dies midway leaves nothing torn.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "common/ipc/blocks.h"

struct error;
struct queue_reader;
struct queue_writer;

enum { QUEUE_BLOCK_BYTES = BLOCK_BYTES, QUEUE_MIN_BLOCKS = MIN_BLOCKS };

// Takes over the socket and waits until the reader is opening its end; fails silently if it never does.
struct queue_writer *queue_writer_open(int socket, size_t capacity, struct error *err);
void queue_writer_close(struct queue_writer *writer); // Flushes first.

// Returns room for `size` contiguous bytes, at most a block's worth, or NULL if the queue is full.
uint8_t *queue_reserve(struct queue_writer *writer, size_t size);
void queue_commit(struct queue_writer *writer, size_t size); // At most what was reserved.

// Shows the reader what was committed, and wakes it if it waits. A block that fills is flushed by itself.
void queue_flush(struct queue_writer *writer);

// Copies any amount, waiting for room. False if the reader has gone.
bool queue_write(struct queue_writer *writer, const void *bytes, size_t size);

// The size of all blocks, and of those that are free. The latter makes no system call.
size_t queue_capacity(const struct queue_writer *writer);
size_t queue_room(const struct queue_writer *writer);

// The memory that it has taken, whether or not that is in use now.
size_t queue_resident_bytes(const struct queue_writer *writer);

// Poll this for no events at all: it reports POLLHUP once the reader has gone.
int queue_writer_fd(const struct queue_writer *writer);

// Takes over the socket, says that this stage is ready, and waits for the writer; fails silently without one.
struct queue_reader *queue_reader_open(int socket, struct error *err);
void queue_reader_close(struct queue_reader *reader);

enum queue_result {
	QUEUE_BYTES,
	QUEUE_EMPTY, // Poll queue_reader_fd for input.
	QUEUE_CLOSED,
};

// Never blocks. Gives the next bytes, which last until the next call unless held. What was reserved in
// one piece arrives in one piece.
enum queue_result queue_read(struct queue_reader *reader, const uint8_t **bytes, size_t *size);
int queue_reader_fd(const struct queue_reader *reader);

// Keeps the block around these bytes from being reused, until a matching release.
void queue_hold(struct queue_reader *reader, const uint8_t *bytes);
void queue_release(struct queue_reader *reader, const uint8_t *bytes);

// Whether most of the blocks are held, so that the writer will soon have no room.
bool queue_is_crowded(const struct queue_reader *reader);

// The read-only mapping of the blocks, and a descriptor by which others can map it.
int queue_reader_memory(const struct queue_reader *reader, const uint8_t **base, size_t *size);
