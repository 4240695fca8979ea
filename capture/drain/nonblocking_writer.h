// Where capture's stream leaves: a queue, to the next stage or to a thread that writes a file or pipe.
// Only writer_finish waits. What the queue has no room for is kept in a backlog, so callers look at the
// pressure first and write only what it allows.
#pragma once

#include "common/perf/note.h"
#include "common/perf/sideband.h"
#include "common/stream/endpoint.h"

struct nonblocking_writer;

// Each allows less than the one before it.
enum pressure {
	PRESSURE_NONE,
	PRESSURE_NO_DUMPS,
	PRESSURE_NO_SAMPLES,
	PRESSURE_ESSENTIALS_ONLY, // Mappings, names, forks, exits, notes and rounds.
	PRESSURE_FULL,
};

// Under the driver, it waits until the later stages are ready.
struct nonblocking_writer *writer_open(const struct endpoint *output, size_t capacity, struct error *err);

// Ends the stream with its End note, and waits until the queue or file has all of it. The error for a
// reader that has gone is of kind ERROR_READER_GONE.
bool writer_finish(struct nonblocking_writer *writer, struct error *err);

// Unless it was finished, no file is left.
void writer_close(struct nonblocking_writer *writer);

// Starts the stream. The recording must outlive the writer's use. Nothing leaves before writer_release.
void writer_begin(struct nonblocking_writer *writer, const struct recording *recording);
void writer_release(struct nonblocking_writer *writer);

enum pressure writer_pressure(const struct nonblocking_writer *writer);

// How many bytes of one stack it takes now. That falls to 0 as the pressure nears PRESSURE_NO_DUMPS.
size_t writer_room_for_stack(const struct nonblocking_writer *writer);

void writer_put(struct nonblocking_writer *writer, const void *bytes, size_t size);
void writer_put_sideband(struct nonblocking_writer *writer, const struct sideband *sideband);
void writer_put_note(struct nonblocking_writer *writer, Note *note, uint64_t time); // Time 0 is none.

// Adds a record for the caller to fill at once. Only below PRESSURE_NO_SAMPLES, when there is always room.
uint8_t *writer_extend(struct nonblocking_writer *writer, size_t size);

// Adds the warnings that were raised, moves what it can of the backlog, and shows the reader all that is in
// the queue.
void writer_flush(struct nonblocking_writer *writer);

// Reports POLLHUP once the reader has gone.
int writer_fd(const struct nonblocking_writer *writer);

// The memory that the queue has taken. It rises when the later stages fall further behind than of late.
size_t writer_resident_bytes(const struct nonblocking_writer *writer);
