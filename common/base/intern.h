// Gives each distinct run of bytes a number: 0, 1, 2... in order of first appearance.
// All zeros is an empty set. Struct keys must have no uninitialized padding.
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "common/base/array.h"

struct interned {
	const char *bytes; // Aligned to 8 and followed by a NUL. They never move.
	uint32_t size;
	uint32_t hash;
};

struct intern {
	ARRAY(struct interned) entries; // By number.
	uint32_t *slots;                // An entry's number plus one; 0 is free.
	size_t slot_count;
	ARRAY(char *) chunks;
	char *spare; // The unused end of the newest chunk.
	size_t spare_size;
	size_t chunk_bytes; // Of all chunks.
};

// Leaves an empty, usable set.
void intern_deinit(struct intern *set);

uint32_t intern_bytes(struct intern *set, const void *bytes, size_t size);
uint32_t intern_text(struct intern *set, const char *text);
bool intern_find(const struct intern *set, const void *bytes, size_t size, uint32_t *number);

static inline const char *intern_at(const struct intern *set, uint32_t number)
{
	return set->entries.items[number].bytes;
}

static inline size_t intern_memory(const struct intern *set)
{
	return set->chunk_bytes + set->entries.count * sizeof(struct interned) +
	       set->slot_count * sizeof(*set->slots);
}

uint64_t hash_bytes(const void *bytes, size_t size);
