// Rows of running totals, found by a 64-bit key and kept in order of first use. Totals wrap.
#pragma once

#include "common/base/array.h"
#include "common/base/table.h"

// All zeros but for the width is an empty set.
struct sums {
	size_t width;           // Totals in a row; at least 1.
	ARRAY(uint64_t) keys;   // By row.
	ARRAY(uint64_t) totals; // Read them with sums_row.
	struct table rows;      // From a key to its row plus one.
};

void sums_deinit(struct sums *sums);

// Returns the key's totals, which start at 0. They move when another key is added.
uint64_t *sums_for(struct sums *sums, uint64_t key);

static inline uint64_t *sums_row(const struct sums *sums, size_t row)
{
	return &sums->totals.items[row * sums->width];
}
