// What a worker keeps for later runs, in files that its head opens (common/process/cache_folder.h). An entry
// must depend on nothing but what its key names, so that a run gives the same results with the cache as
// without.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

// Lower-case letters, digits and dashes. What has an empty key is never cached.
struct cache_key {
	uint32_t attachment; // On whose behalf the worker asks.
	char text[128];
};

// Set for --no-cache, which spares asking the head.
extern bool cache_is_off;

// Maps the entry read-only, or returns NULL if there is none or its checksum is wrong.
void *cache_entry_map(const struct cache_key *key, size_t *size);

// Does nothing if there is no cache, or no room in it.
void cache_entry_store(const struct cache_key *key, const void *bytes, size_t size);
