// Where a stage reads or writes: a queue that the driver set up, or else a path, where "-" is standard.
#pragma once

#include <stdint.h>

struct endpoint {
	const char *path;
	int queue_socket;          // -1 unless joined to the neighbouring stage by a queue.
	uint64_t max_memory_bytes; // Unless 0, input that must be held in memory counts against this cap.
};
