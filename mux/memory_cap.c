#include "mux/memory_cap.h"

#include <malloc.h>

#include "common/base/units.h"
#include "common/ipc/run_stats.h"

// When a mapped block is freed, as the tables are at a restart, glibc raises its mmap threshold to that
// block's size. The tables would then grow again in the heap, by copying, and take twice their size. Setting
// the threshold turns that off.
void map_large_blocks(void)
{
	mallopt(M_MMAP_THRESHOLD, 256 * KIB);
	mallopt(M_TRIM_THRESHOLD, 4 * MIB);
}

bool is_at_memory_cap(const struct outputs *outputs, uint64_t summary_bytes, uint64_t max_bytes)
{
	uint64_t headroom = 0;
	ARRAY_EACH (output, &outputs->list)
		if (output->writer && output->format->headroom)
			headroom += output->format->headroom(output->writer);
	// Memory is normally measured at intervals, but a writer that holds stacks grows too fast for that.
	run_stats_post(headroom > 0);
	headroom = headroom ? MAX(headroom, summary_bytes) : 0;
	uint64_t for_next_items = max_bytes / 32;
	return run_stats_own_stage()->head.private_bytes + headroom > max_bytes - for_next_items;
}
