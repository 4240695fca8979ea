// Memory that is taken piece by piece and given back all at once. Pieces never move, and an arena that is
// reset and refilled soon stops calling malloc. All zeros is an empty one.
#pragma once

#include <stdint.h>
#include <string.h>

#include "common/base/memory.h"

struct arena {
	struct arena_block *newest;
	size_t used, capacity; // Of the newest block, which is larger than all the others together.
};

void arena_deinit(struct arena *arena);
void arena_reset(struct arena *arena);

// The bytes are aligned to 8 and not initialized.
__attribute__((returns_nonnull)) void *arena_take(struct arena *arena, size_t size);

// Yields NULL for no bytes.
static inline void *arena_copy(struct arena *arena, const void *bytes, size_t size)
{
	return size ? memcpy(arena_take(arena, size), bytes, size) : NULL;
}
