// A mapping puts a part of a module into an address space.
#pragma once

#include <stdint.h>

#include "common/base/memory.h"

struct mapping {
	uint64_t start, end, file_offset; // In anonymous memory, offsets are addresses.
	uint32_t module;
	uint32_t unused;
};

// The executable mappings of one process at one moment.
struct space {
	const struct mapping *mappings; // Sorted and disjoint.
	size_t count;
	uint64_t version; // Equal versions mean equal mappings, across all processes. 0 if empty.
};

// The index of the mapping that holds the address, else of the next one above it.
static inline size_t space_first_ending_after(const struct space *space, uint64_t address)
{
	return PARTITION_POINT(i, space->count, space->mappings[i].end <= address);
}

static inline const struct mapping *space_mapping_at(const struct space *space, uint64_t address)
{
	size_t at = space_first_ending_after(space, address);
	return at < space->count && space->mappings[at].start <= address ? &space->mappings[at] : NULL;
}
