#include "common/ipc/blocks.h"

#include <fcntl.h>
#include <sys/mman.h>

#include "common/base/memory.h"
#include "common/ipc/descriptors.h"
#include "common/ipc/run_stats.h"

enum { TAKES_BETWEEN_TRIMS = 512 };

bool blocks_init(struct blocks *blocks, uint32_t count, size_t extra_bytes, struct error *err)
{
	size_t size = blocks_bytes(count) + count * sizeof(*blocks->users) + extra_bytes;
	*blocks = (struct blocks){ .fd = shared_memory_create("unspool-queue", size, err), .count = count };
	if (blocks->fd < 0 || !(blocks->base = shared_memory_map(blocks->fd, 0, size, true, err))) {
		blocks_deinit(blocks);
		return false;
	}
	blocks->mapped_size = size;
	blocks->users = (_Atomic uint32_t *)(blocks->base + blocks_bytes(count));
	blocks->extra = (void *)(blocks->users + count);
	return true;
}

void blocks_deinit(struct blocks *blocks)
{
	if (blocks->base)
		munmap(blocks->base, blocks->mapped_size);
	fd_release(&blocks->fd);
	*blocks = (struct blocks){ .fd = -1 };
}

static void set_resident(struct blocks *blocks, uint32_t count)
{
	run_stats_add_shared_bytes((int64_t)blocks_bytes(count) - (int64_t)blocks_bytes(blocks->resident));
	blocks->resident = count;
}

static void trim(struct blocks *blocks)
{
	uint32_t keep = blocks->resident;
	while (keep > blocks->recent_peak && !blocks->users[keep - 1])
		keep--;
	if (keep < blocks->resident &&
	    fallocate(blocks->fd, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, (off_t)blocks_bytes(keep),
		      (off_t)blocks_bytes(blocks->resident - keep)) == 0)
		set_resident(blocks, keep);
	blocks->recent_peak = blocks->recent_takes = 0;
}

bool blocks_take(struct blocks *blocks, uint32_t *index)
{
	uint32_t lowest = 0;
	while (lowest < blocks->count && blocks->users[lowest])
		lowest++;
	if (lowest == blocks->count)
		return false;
	blocks->users[lowest] = 1;
	if (lowest >= blocks->resident) {
		if (lowest) // A brief run uses little of the first.
			make_resident(blocks->base + blocks_bytes(lowest), BLOCK_BYTES);
		set_resident(blocks, lowest + 1);
	}
	blocks->recent_peak = MAX(blocks->recent_peak, lowest + 1);
	if (++blocks->recent_takes == TAKES_BETWEEN_TRIMS)
		trim(blocks);
	*index = lowest;
	return true;
}
