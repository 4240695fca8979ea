#include "symbolize/worker/range_map.h"

void range_map_deinit(struct range_map *map)
{
	ARRAY_DEINIT(&map->ranges);
}

void range_map_add(struct range_map *map, struct range range)
{
	if (range.start < range.end)
		ARRAY_PUSH(&map->ranges, range);
}

// A stable radix sort by start. With qsort, sorting was half the cost of loading a module's symbols.
void range_map_sort(struct range_map *map)
{
	size_t count = map->ranges.count;
	struct range *from = map->ranges.items, *to = xrealloc(NULL, count, sizeof(*to));
	uint64_t varying_bits = 0;
	for (size_t i = 0; i < count; i++)
		varying_bits |= from[i].start ^ from[0].start;
	for (unsigned shift = 0; shift < 64 && varying_bits >> shift; shift += 8) {
		size_t places[256 + 1] = { 0 };
		for (size_t i = 0; i < count; i++)
			places[(uint8_t)(from[i].start >> shift) + 1]++;
		for (size_t digit = 1; digit < 256; digit++)
			places[digit] += places[digit - 1];
		for (size_t i = 0; i < count; i++)
			to[places[(uint8_t)(from[i].start >> shift)]++] = from[i];
		struct range *sorted = to;
		to = from;
		from = sorted;
	}
	free(to);
	map->ranges.items = from;
	map->ranges.capacity = count;
}

static bool is_finished(const struct range_map *map)
{
	for (size_t i = 1; i < map->ranges.count; i++)
		if (map->ranges.items[i].start < map->ranges.items[i - 1].end)
			return false;
	return true;
}

struct sweep {
	ARRAY(struct range) open; // Ranges that have started, the winner last.
	uint64_t position;
	struct range_map pieces;
};

static void sweep_to(struct sweep *sweep, uint64_t limit)
{
	while (sweep->open.count && sweep->position < limit) {
		struct range piece = sweep->open.items[sweep->open.count - 1];
		if (piece.end <= limit)
			sweep->open.count--;
		piece.start = sweep->position;
		piece.end = MIN(piece.end, limit);
		range_map_add(&sweep->pieces, piece);
		sweep->position = MAX(sweep->position, piece.end);
	}
	sweep->position = limit;
}

// `older` was opened first, so it starts no later.
static bool keeps_the_lead(const struct range *older, const struct range *newer)
{
	return older->rank == newer->rank ? older->start == newer->start : older->rank > newer->rank;
}

static void sweep_open(struct sweep *sweep, struct range range)
{
	ARRAY_PUSH(&sweep->open, range);
	struct range *slot = sweep->open.items + sweep->open.count - 1;
	for (; slot > sweep->open.items && keeps_the_lead(slot - 1, &range); slot--)
		slot[0] = slot[-1];
	*slot = range;
}

void range_map_finish(struct range_map *map)
{
	if (!is_finished(map))
		range_map_sort(map);
	if (is_finished(map))
		return;
	struct sweep sweep = { 0 };
	ARRAY_EACH (range, &map->ranges) {
		sweep_to(&sweep, range->start);
		sweep_open(&sweep, *range);
	}
	sweep_to(&sweep, UINT64_MAX);
	ARRAY_DEINIT(&sweep.open);
	range_map_deinit(map);
	*map = sweep.pieces;
}

void range_map_pack(struct range_map *map, struct buffer *out)
{
	buffer_append(out, map->ranges.items, map->ranges.count * sizeof(struct range));
	range_map_deinit(map);
}

struct range_map range_map_unpack(const void **next, size_t count)
{
	const struct range_map map = { { (struct range *)*next, count } };
	*next = map.ranges.items + count;
	return map;
}

const struct range *range_map_find_from(const struct range_map *map, uint64_t address)
{
	size_t at = PARTITION_POINT(i, map->ranges.count, map->ranges.items[i].end <= address);
	return at < map->ranges.count ? &map->ranges.items[at] : NULL;
}

const struct range *range_map_find(const struct range_map *map, uint64_t address)
{
	const struct range *range = range_map_find_from(map, address);
	return range && range->start <= address ? range : NULL;
}
