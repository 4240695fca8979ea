// Finds mappings by page in address spaces that have thousands, where each level of the tree is a cache miss.
#pragma once

#include "common/base/table.h"
#include "common/model/mapping.h"

enum { LEAST_MAPPINGS_CACHED = 1024, MAPPING_CACHE_SLOTS = 32768, MAPPING_CACHE_PAGE_BYTES = 4096 };

// The mapping can be read for as long as some address space has this version.
struct cached_mapping {
	uint64_t space_version;
	const struct mapping *mapping;
};

// All zeros is an empty one, which takes no memory until it meets a large address space.
struct mapping_cache {
	struct cached_mapping *slots;
};

static inline void mapping_cache_deinit(struct mapping_cache *cache)
{
	free(cache->slots);
}

// As space_mapping_at, for the address space of a process.
static inline const struct mapping *mapping_cache_find(struct mapping_cache *cache, const struct space *space,
						       uint64_t address)
{
	if (space->count < LEAST_MAPPINGS_CACHED)
		return space_mapping_at(space, address);
	if (!cache->slots)
		cache->slots = xcalloc(MAPPING_CACHE_SLOTS, sizeof(*cache->slots));
	struct cached_mapping *slot =
		&cache->slots[hash_u64(address / MAPPING_CACHE_PAGE_BYTES) % MAPPING_CACHE_SLOTS];
	if (slot->space_version != space->version || !slot->mapping || address < slot->mapping->start ||
	    address >= slot->mapping->end)
		*slot = (struct cached_mapping){ space->version, space_mapping_at(space, address) };
	return slot->mapping;
}
