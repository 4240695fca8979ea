#include "unwind/head/store.h"

#include "common/ipc/queue.h"

bool store_init(struct store *store, const struct stream_reader *reader, size_t capacity, struct error *err)
{
	*store = (struct store){ .queue = stream_reader_queue(reader) };
	if (!blocks_init(&store->copies, blocks_for_capacity(capacity), 0, err))
		return false;
	store->filled = BLOCK_BYTES;
	const struct region *regions;
	size_t count = stream_reader_regions(reader, &regions);
	for (size_t i = 0; i < count; i++)
		ARRAY_PUSH(&store->regions, regions[i]);
	ARRAY_PUSH(&store->regions,
		   { store->copies.fd, store->copies.base, blocks_bytes(store->copies.count) });
	return true;
}

void store_deinit(struct store *store)
{
	if (store->regions.count)
		blocks_deinit(&store->copies);
	ARRAY_DEINIT(&store->regions);
}

static uint16_t copies_region(const struct store *store)
{
	return (uint16_t)(store->regions.count - 1);
}

bool store_region_is_file(const struct store *store, size_t region)
{
	return !store->queue && region != copies_region(store);
}

bool store_has_room(const struct store *store)
{
	return store->blocks_in_use < store->copies.count &&
	       store->private_bytes < blocks_bytes(store->copies.count);
}

static void release_block(struct store *store, size_t block)
{
	store->blocks_in_use -= !--store->copies.users[block];
}

// The block being filled has one user more than it has records.
static uint8_t *allocate_copy(struct store *store, size_t size)
{
	if (size > BLOCK_BYTES - store->filled) {
		if (store->blocks_in_use)
			release_block(store, store->current_block);
		store->blocks_in_use += blocks_take(&store->copies, &store->current_block);
		store->filled = 0;
	}
	uint8_t *bytes = store->copies.base + blocks_bytes(store->current_block) + store->filled;
	store->copies.users[store->current_block]++;
	store->filled += (uint32_t)ALIGN_UP(size, 8);
	return bytes;
}

struct job_bytes store_locate(const struct store *store, const uint8_t *bytes, size_t size)
{
	const struct region *region = store->regions.items;
	while (region < store->regions.items + copies_region(store) &&
	       (uintptr_t)bytes - (uintptr_t)region->base >= region->size)
		region++;
	return (struct job_bytes){ (uintptr_t)bytes - (uintptr_t)region->base, (uint32_t)size,
				   (uint32_t)(region - store->regions.items) };
}

struct kept_record store_keep(struct store *store, const struct record *record,
			      const struct sample_layout *layout)
{
	uint16_t region = (uint16_t)store_locate(store, record->bytes, record->size).region;
	if (region != copies_region(store)) {
		if (store->queue)
			queue_hold(store->queue, record->bytes);
		return (struct kept_record){ record->bytes, (uint32_t)record->size, region };
	}
	if (record->size > BLOCK_BYTES) {
		store->private_bytes += record->size;
		return (struct kept_record){ xmemdup(record->bytes, record->size), (uint32_t)record->size,
					     REGION_PRIVATE };
	}
	bool can_trim = layout && layout->dump_room && !layout->has_tail;
	size_t size = can_trim ? sample_trimmed_size(layout) : record->size;
	uint8_t *copy = allocate_copy(store, size);
	if (can_trim)
		sample_copy_trimmed(layout, copy);
	else
		memcpy(copy, record->bytes, size);
	return (struct kept_record){ copy, (uint32_t)size, copies_region(store) };
}

void store_drop(struct store *store, const struct kept_record *record)
{
	if (!record->bytes)
		return;
	if (record->region == REGION_PRIVATE) {
		store->private_bytes -= record->size;
		free((void *)record->bytes);
	} else if (record->region == copies_region(store)) {
		release_block(store, (size_t)(record->bytes - store->copies.base) / BLOCK_BYTES);
	} else if (store->queue) {
		queue_release(store->queue, record->bytes);
	}
}
