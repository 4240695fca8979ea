#include "symbolize/worker/range_map.h"

#include <criterion/criterion.h>

#include "common/base/table.h"

enum { RANGES = 12, SPACE = 40 };

static bool beats(const struct range *a, const struct range *b)
{
	return (COMPARE(a->rank, b->rank) ?: COMPARE(a->start, b->start) ?: COMPARE(b->value, a->value)) > 0;
}

Test(range_map, agrees_with_a_search_of_every_range)
{
	for (uint64_t round = 0, seed = 1; round < 500; round++) {
		struct range ranges[RANGES];
		SCOPED(range_map_deinit) struct range_map map = { 0 };
		for (uint32_t i = 0; i < RANGES; i++) {
			uint64_t bits = hash_u64(seed++), start = bits % SPACE;
			ranges[i] = (struct range){ start, start + (bits >> 16) % 15, i, (bits >> 32) % 3 };
			range_map_add(&map, ranges[i]);
		}
		range_map_finish(&map);
		for (uint64_t address = 0; address < SPACE + 15; address++) {
			const struct range *best = NULL, *found = range_map_find(&map, address);
			for (const struct range *range = ranges; range < ranges + RANGES; range++)
				if (range->start <= address && address < range->end &&
				    (!best || beats(range, best)))
					best = range;
			if (!best != !found || (best && best->value != found->value))
				cr_assert_fail("round %d differs at %d", (int)round, (int)address);
		}
	}
}
