// Shared memory in blocks, as the process that fills it sees it. Taking always the lowest free block keeps
// the traffic in a small region that stays in the caches, and blocks that a burst once needed are given
// back to the system. The resident ones count as the memory of this process (run_stats.h).
#pragma once

#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct error;

enum { BLOCK_BYTES = 256 * 1024, MIN_BLOCKS = 8 };

struct blocks {
	int fd;
	uint8_t *base;
	uint32_t count;
	size_t mapped_size;
	// How many users each block has. Taking one sets it to 1; whoever lowers it to 0 frees the block.
	// It lies in the shared memory, right after the blocks, and `extra` lies after it.
	_Atomic uint32_t *users;
	void *extra;
	uint32_t resident;    // No block from here on holds pages.
	uint32_t recent_peak; // One past the highest of the recent takes.
	uint32_t recent_takes;
};

static inline size_t blocks_bytes(uint32_t count)
{
	return (size_t)count * BLOCK_BYTES;
}

static inline uint32_t blocks_for_capacity(size_t capacity)
{
	return capacity < blocks_bytes(MIN_BLOCKS) ? MIN_BLOCKS : (uint32_t)(capacity / BLOCK_BYTES);
}

bool blocks_init(struct blocks *blocks, uint32_t count, size_t extra_bytes, struct error *err);
void blocks_deinit(struct blocks *blocks);

// False if none is free.
bool blocks_take(struct blocks *blocks, uint32_t *index);
