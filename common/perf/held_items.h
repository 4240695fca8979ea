// A queue of items that have to wait, in order, after the records that they came from are gone.
#pragma once

#include "common/perf/item.h"

struct held_item {
	struct held_item *next;
	struct item item;
	struct arena arena;
	size_t bytes;
	uint64_t tag; // For the holder to use.
};

// All zeros is an empty one.
struct held_items {
	struct held_item *oldest, *newest;
	size_t bytes;
};

static inline struct held_item *held_items_push(struct held_items *queue, const struct recording *recording,
						const struct item *item)
{
	struct held_item *held = xcalloc(1, sizeof(*held));
	held->item = *item;
	item_keep(recording, &held->item, &held->arena);
	*(queue->oldest ? &queue->newest->next : &queue->oldest) = held;
	queue->bytes += held->bytes = sizeof(*held) + held->arena.capacity;
	return queue->newest = held;
}

static inline void held_items_drop_oldest(struct held_items *queue)
{
	struct held_item *held = queue->oldest;
	queue->oldest = held->next;
	queue->bytes -= held->bytes;
	arena_deinit(&held->arena);
	free(held);
}
