// Counts, by event and CPU, what did not reach the stream, until a Counts note can tell of it.
#pragma once

#include "capture/drain/nonblocking_writer.h"

// All zeros is an empty one.
struct counts {
	struct table by_event_and_cpu; // To an Unspool__Counts.
};

void counts_deinit(struct counts *counts);

// Returns the figures to add to.
Unspool__Counts *counts_at(struct counts *counts, uint32_t event, uint32_t cpu);

// Writes them all and starts again from zero.
void counts_write(struct counts *counts, struct nonblocking_writer *writer, uint64_t time);
