// Maps address ranges, which may overlap, to numbers. Add them all, finish, then search.
// All zeros is an empty map.
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "common/base/array.h"
#include "common/base/buffer.h"

struct range {
	uint64_t start, end; // The end is exclusive.
	uint32_t value;
	uint32_t rank;
};

struct range_map {
	ARRAY(struct range) ranges; // Once finished, sorted and cut so that none overlap.
};

void range_map_deinit(struct range_map *map);

// An empty range is ignored.
void range_map_add(struct range_map *map, struct range range);

// Only sorts the ranges by their starts, keeping the order of equal ones.
void range_map_sort(struct range_map *map);

// Where ranges overlap, the highest rank wins, then the later start, then the one added first.
void range_map_finish(struct range_map *map);

// The first appends a finished map's ranges, and frees them. The second gives a map that borrows so many of
// those, and moves *next past them.
void range_map_pack(struct range_map *map, struct buffer *out);
struct range_map range_map_unpack(const void **next, size_t count);

const struct range *range_map_find(const struct range_map *map, uint64_t address);

// Returns the range that holds the address, else the first one after it, else NULL.
const struct range *range_map_find_from(const struct range_map *map, uint64_t address);
