// A hash table from 64-bit keys, any value allowed, to a number or a pointer. All zeros is an empty one.
// Adding or removing a key moves entries. The order of iteration depends only on the calls made.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "common/base/memory.h"

struct table_entry {
	uint64_t key;
	union {
		uint64_t number;
		void *pointer;
	};
};

struct table {
	struct table_entry *slots; // Key 0 marks a free slot.
	size_t capacity;           // 0 or a power of two.
	size_t count;
	struct table_entry zero; // The entry for key 0.
	bool has_zero;
};

static inline uint64_t hash_u64(uint64_t value)
{
	value = (value ^ (value >> 32)) * UINT64_C(0x9e3779b97f4a7c15);
	return value ^ (value >> 29);
}

static inline uint64_t key_pair(uint32_t high, uint32_t low)
{
	return (uint64_t)high << 32 | low;
}

// Leaves an empty, usable table. What the entries point to is the caller's to free.
void table_deinit(struct table *table);

// Makes room for so many keys in all.
void table_reserve(struct table *table, size_t count);

// The memory that a few thousand more keys would take all at once: 0, unless the table is about to double.
size_t table_growth_bytes(const struct table *table);

struct table_entry *table_find(const struct table *table, uint64_t key);

// Starts to fetch the key's slot from memory, for a caller that has other work to do first.
static inline void table_prefetch(const struct table *table, uint64_t key)
{
	if (table->capacity)
		prefetch(&table->slots[hash_u64(key) & (table->capacity - 1)]);
}

// Returns the pointer stored under the key, or NULL.
void *table_pointer(const struct table *table, uint64_t key);

// Finds the key's entry, or adds one whose value is zero.
struct table_entry *table_put(struct table *table, uint64_t key);

void table_remove(struct table *table, uint64_t key);

// Returns the entry after `previous`, the first one for NULL, and NULL after the last.
struct table_entry *table_next(const struct table *table, const struct table_entry *previous);

#define TABLE_EACH(entry, table) \
	for (struct table_entry *entry = table_next(table, NULL); entry; entry = table_next(table, entry))
