#include "common/base/intern.h"

#include <string.h>

#include "common/base/cursor.h"
#include "common/base/table.h"

// Chunks double between these sizes, since a symbolizer has a set for each of perhaps thousands of modules.
enum { LEAST_CHUNK_BYTES = 256, MOST_CHUNK_BYTES = 32 * 1024 };

void intern_deinit(struct intern *set)
{
	ARRAY_EACH (chunk, &set->chunks)
		free(*chunk);
	ARRAY_DEINIT(&set->chunks);
	ARRAY_DEINIT(&set->entries);
	free(set->slots);
	*set = (struct intern){ 0 };
}

uint64_t hash_bytes(const void *bytes, size_t size)
{
	const uint8_t *next = bytes;
	uint64_t hash = size;
	for (; size >= 8; size -= 8, next += 8)
		hash = hash_u64(hash ^ load_u64(next));
	uint64_t rest = 0;
	while (size--)
		rest = rest << 8 | next[size];
	return hash_u64(hash_u64(hash ^ rest));
}

// Returns the slot that holds these bytes, or the free one where they belong.
static uint32_t *probe(const struct intern *set, const void *bytes, size_t size, uint32_t hash)
{
	size_t mask = set->slot_count - 1;
	size_t at = hash & mask;
	for (; set->slots[at]; at = (at + 1) & mask) {
		const struct interned *entry = &set->entries.items[set->slots[at] - 1];
		if (entry->hash == hash && entry->size == size &&
		    (!size || !memcmp(entry->bytes, bytes, size)))
			break;
	}
	return &set->slots[at];
}

static void grow(struct intern *set)
{
	free(set->slots);
	set->slot_count = MAX(64, set->slot_count * 2);
	set->slots = xcalloc_resident(set->slot_count, sizeof(*set->slots));
	for (uint32_t i = 0; i < set->entries.count; i++) {
		const struct interned *entry = &set->entries.items[i];
		*probe(set, entry->bytes, entry->size, entry->hash) = i + 1;
	}
}

static const char *store(struct intern *set, const void *bytes, size_t size)
{
	size_t needed = ALIGN_UP(size + 1, 8);
	if (needed > set->spare_size) {
		set->spare_size = MAX(needed, MIN(set->chunk_bytes ?: LEAST_CHUNK_BYTES, MOST_CHUNK_BYTES));
		set->spare = xcalloc(set->spare_size, 1);
		set->chunk_bytes += set->spare_size;
		ARRAY_PUSH(&set->chunks, set->spare);
	}
	char *copy = set->spare;
	set->spare += needed;
	set->spare_size -= needed;
	return size ? memcpy(copy, bytes, size) : copy;
}

uint32_t intern_bytes(struct intern *set, const void *bytes, size_t size)
{
	if (set->entries.count * 2 >= set->slot_count)
		grow(set);
	uint32_t hash = (uint32_t)hash_bytes(bytes, size);
	uint32_t *slot = probe(set, bytes, size, hash);
	if (!*slot) {
		ARRAY_PUSH(&set->entries, { store(set, bytes, size), (uint32_t)size, hash });
		*slot = (uint32_t)set->entries.count;
	}
	return *slot - 1;
}

uint32_t intern_text(struct intern *set, const char *text)
{
	return intern_bytes(set, text, strlen(text));
}

bool intern_find(const struct intern *set, const void *bytes, size_t size, uint32_t *number)
{
	uint32_t slot = set->slot_count ? *probe(set, bytes, size, (uint32_t)hash_bytes(bytes, size)) : 0;
	if (slot)
		*number = slot - 1;
	return slot != 0;
}
