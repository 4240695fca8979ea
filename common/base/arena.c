#include "common/base/arena.h"

enum { LEAST_BLOCK_BYTES = 512 };

struct arena_block {
	struct arena_block *older;
	uint8_t bytes[];
};

void arena_reset(struct arena *arena)
{
	for (struct arena_block *older; arena->newest && (older = arena->newest->older); free(older))
		arena->newest->older = older->older;
	arena->used = 0;
}

void arena_deinit(struct arena *arena)
{
	arena_reset(arena);
	free(arena->newest);
	*arena = (struct arena){ 0 };
}

void *arena_take(struct arena *arena, size_t size)
{
	size = ALIGN_UP(size, 8);
	if (!arena->newest || size > arena->capacity - arena->used) {
		size_t capacity = MAX(MAX(size, LEAST_BLOCK_BYTES), 2 * arena->capacity);
		struct arena_block *block = xrealloc(NULL, sizeof(*block) + capacity, 1);
		block->older = arena->newest;
		*arena = (struct arena){ block, 0, capacity };
	}
	arena->used += size;
	return arena->newest->bytes + arena->used - size;
}
