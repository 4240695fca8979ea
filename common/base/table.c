#include "common/base/table.h"

void table_deinit(struct table *table)
{
	free(table->slots);
	*table = (struct table){ 0 };
}

// Returns the slot that holds the key, or the free one where it belongs.
static struct table_entry *probe(const struct table *table, uint64_t key)
{
	size_t mask = table->capacity - 1;
	size_t at = hash_u64(key) & mask;
	while (table->slots[at].key && table->slots[at].key != key)
		at = (at + 1) & mask;
	return &table->slots[at];
}

struct table_entry *table_find(const struct table *table, uint64_t key)
{
	if (!key)
		return table->has_zero ? (struct table_entry *)&table->zero : NULL;
	if (!table->capacity)
		return NULL;
	struct table_entry *slot = probe(table, key);
	return slot->key ? slot : NULL;
}

void *table_pointer(const struct table *table, uint64_t key)
{
	const struct table_entry *entry = table_find(table, key);
	return entry ? entry->pointer : NULL;
}

static bool has_room(size_t capacity, size_t count)
{
	return count * 4 < capacity * 3;
}

void table_reserve(struct table *table, size_t count)
{
	const struct table old = *table;
	while (!has_room(table->capacity, count))
		table->capacity = MAX(16, table->capacity * 2);
	if (table->capacity == old.capacity)
		return;
	table->slots = xcalloc_resident(table->capacity, sizeof(*table->slots));
	for (size_t i = 0; i < old.capacity; i++)
		if (old.slots[i].key)
			*probe(table, old.slots[i].key) = old.slots[i];
	free(old.slots);
}

size_t table_growth_bytes(const struct table *table)
{
	enum { MORE_KEYS = 4096 };
	return has_room(table->capacity, table->count + MORE_KEYS)
		       ? 0
		       : 2 * table->capacity * sizeof(*table->slots);
}

struct table_entry *table_put(struct table *table, uint64_t key)
{
	if (!key) {
		table->count += !table->has_zero;
		table->has_zero = true;
		return &table->zero;
	}
	if (!has_room(table->capacity, table->count))
		table_reserve(table, table->count);
	struct table_entry *slot = probe(table, key);
	if (!slot->key) {
		*slot = (struct table_entry){ .key = key };
		table->count++;
	}
	return slot;
}

void table_remove(struct table *table, uint64_t key)
{
	struct table_entry *entry = table_find(table, key);
	if (!entry)
		return;
	table->count--;
	if (!key) {
		table->zero.number = 0;
		table->has_zero = false;
		return;
	}
	// Move back each later entry whose probe passes through the hole, so that no tombstone is needed.
	size_t mask = table->capacity - 1;
	size_t hole = (size_t)(entry - table->slots);
	for (size_t at = (hole + 1) & mask; table->slots[at].key; at = (at + 1) & mask) {
		size_t home = hash_u64(table->slots[at].key) & mask;
		if (((at - home) & mask) >= ((at - hole) & mask)) {
			table->slots[hole] = table->slots[at];
			hole = at;
		}
	}
	table->slots[hole] = (struct table_entry){ 0 };
}

struct table_entry *table_next(const struct table *table, const struct table_entry *previous)
{
	if (previous == &table->zero)
		return NULL;
	for (size_t at = previous ? (size_t)(previous - table->slots) + 1 : 0; at < table->capacity; at++)
		if (table->slots[at].key)
			return &table->slots[at];
	return table_find(table, 0);
}
