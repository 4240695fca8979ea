// Where capture's stream leaves: a queue, to the next stage or to a thread that writes a file or pipe.
// Only outlet_finish waits. What the queue has no room for is kept in a backlog, so callers look at the
// pressure first and write only what it allows.
#pragma once

#include "common/perf/note.h"
#include "common/perf/sideband.h"
#include "common/stream/endpoint.h"

struct outlet;

// Each allows less than the one before it.
enum pressure {
	PRESSURE_NONE,
	PRESSURE_NO_DUMPS,
	PRESSURE_NO_SAMPLES,
	PRESSURE_ESSENTIALS_ONLY, // Mappings, names, forks, exits, notes and rounds.
	PRESSURE_FULL,
};

// Under the driver, it waits until the later stages are ready.
struct outlet *outlet_open(const struct endpoint *output, size_t capacity, struct error *err);

// Ends the stream with its End note, and waits until the queue or file has all of it. The error for a
// reader that has gone has no message and status EXIT_OK.
bool outlet_finish(struct outlet *outlet, struct error *err);

// Unless it was finished, no file is left.
void outlet_close(struct outlet *outlet);

// Starts the stream. The recording must outlive the outlet's use. Nothing leaves before outlet_release.
void outlet_begin(struct outlet *outlet, const struct recording *recording);
void outlet_release(struct outlet *outlet);

enum pressure outlet_pressure(const struct outlet *outlet);

void outlet_put(struct outlet *outlet, const void *bytes, size_t size);
void outlet_put_sideband(struct outlet *outlet, const struct sideband *sideband);
void outlet_put_note(struct outlet *outlet, Note *note, uint64_t time); // Time 0 is none.

// Adds a record for the caller to fill at once. Only below PRESSURE_NO_SAMPLES, when there is always room.
uint8_t *outlet_extend(struct outlet *outlet, size_t size);

// Moves what it can of the backlog, and shows the reader all that is in the queue.
void outlet_flush(struct outlet *outlet);

// Reports POLLHUP once the reader has gone.
int outlet_fd(const struct outlet *outlet);
