#include "unwind/head/store.h"

#include "common/ipc/queue.h"

bool store_init(struct store *store, const struct stream_reader *reader, size_t capacity, struct error *err)
{
	*store = (struct store){ .queue = stream_reader_queue(reader) };
	if (!blocks_init(&store->arena, blocks_for_capacity(capacity), 0, err))
		return false;
	store->filled = BLOCK_BYTES;
	const struct region *regions;
	size_t count = stream_reader_regions(reader, &regions);
	for (size_t i = 0; i < count; i++)
		ARRAY_PUSH(&store->regions, regions[i]);
	ARRAY_PUSH(&store->regions, { store->arena.fd, store->arena.base, blocks_bytes(store->arena.count) });
	return true;
}

void store_deinit(struct store *store)
{
	if (store->regions.count)
		blocks_deinit(&store->arena);
	ARRAY_DEINIT(&store->regions);
}

static uint16_t arena_region(const struct store *store)
{
	return (uint16_t)(store->regions.count - 1);
}

bool store_region_is_file(const struct store *store, size_t region)
{
	return !store->queue && region != arena_region(store);
}

bool store_has_room(const struct store *store)
{
	return store->blocks_in_use < store->arena.count &&
	       store->private_bytes < blocks_bytes(store->arena.count);
}

static void release_block(struct store *store, size_t block)
{
	store->blocks_in_use -= !--store->arena.users[block];
}

// The block being filled has one user more than it has records.
static uint8_t *arena_allocate(struct store *store, size_t size)
{
	if (size > BLOCK_BYTES - store->filled) {
		if (store->blocks_in_use)
			release_block(store, store->current_block);
		store->blocks_in_use += blocks_take(&store->arena, &store->current_block);
		store->filled = 0;
	}
	uint8_t *bytes = store->arena.base + blocks_bytes(store->current_block) + store->filled;
	store->arena.users[store->current_block]++;
	store->filled += (uint32_t)ALIGN_UP(size, 8);
	return bytes;
}

struct kept_record store_keep_privately(struct store *store, const void *bytes, size_t size)
{
	store->private_bytes += size;
	return (struct kept_record){ xmemdup(bytes, size), (uint32_t)size, REGION_PRIVATE };
}

struct kept_record store_keep(struct store *store, const struct record *record, const struct sample *sample)
{
	for (uint16_t i = 0; i < arena_region(store); i++) {
		const struct region *region = &store->regions.items[i];
		if ((uintptr_t)record->bytes - (uintptr_t)region->base >= region->size)
			continue;
		if (store->queue)
			queue_hold(store->queue, record->bytes);
		return (struct kept_record){ record->bytes, (uint32_t)record->size, i };
	}
	if (record->size > BLOCK_BYTES)
		return store_keep_privately(store, record->bytes, record->size);

	bool can_trim = sample && sample->dump_room && !sample->has_tail;
	size_t size = can_trim ? sample_trimmed_size(sample) : record->size;
	uint8_t *copy = arena_allocate(store, size);
	if (can_trim)
		sample_copy_trimmed(sample, copy);
	else
		memcpy(copy, record->bytes, size);
	return (struct kept_record){ copy, (uint32_t)size, arena_region(store) };
}

void store_drop(struct store *store, const struct kept_record *record)
{
	if (record->region == REGION_PRIVATE) {
		store->private_bytes -= record->size;
		free((void *)record->bytes);
	} else if (record->region == arena_region(store)) {
		release_block(store, (size_t)(record->bytes - store->arena.base) / BLOCK_BYTES);
	} else if (store->queue) {
		queue_release(store->queue, record->bytes);
	}
}
