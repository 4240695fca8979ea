#include "mux/memory_cap.h"

#include <malloc.h>

#include "common/base/units.h"
#include "common/ipc/run_stats.h"

// Left to itself, glibc raises its threshold to the size of the tables when they first restart. They then
// grow again in the heap, by copying, and leave as much again behind them.
void map_large_blocks(void)
{
	mallopt(M_MMAP_THRESHOLD, 256 * KIB);
	mallopt(M_TRIM_THRESHOLD, 4 * MIB);
}

bool is_at_memory_cap(const struct outputs *outputs, uint64_t max_bytes)
{
	uint64_t headroom = 0;
	ARRAY_EACH (output, &outputs->list)
		if (output->writer && output->format->headroom)
			headroom += output->format->headroom(output->writer);
	// Writers that hold stacks grow too fast for the measurements that are made by the clock.
	run_stats_post(headroom > 0);
	uint64_t for_next_items = max_bytes / 32;
	return run_stats_own_stage()->head.private_bytes + headroom > max_bytes - for_next_items;
}
