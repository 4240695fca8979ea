// Helps capture get a CPU before a ring fills, without starving the stages that empty its queue.
#pragma once

#include <stdbool.h>
#include <stdint.h>

// All zeros is a thread whose priority has not been changed.
struct priority {
	bool may_be_realtime;
	uint64_t lowered_until; // Monotonic; 0 unless it has made way.
};

// These change only the calling thread, as far as it is allowed.
void priority_raise(struct priority *priority);

// Call it after each pass over the rings, with the time at which that began. A real-time thread that stays
// busy keeps an unwinder on its CPU from running at all. The queue then grows, which is slow and keeps
// capture busier still. So after a long pass that grew the queue, capture makes way for a while.
void priority_adjust(struct priority *priority, uint64_t pass_start, bool has_queue_grown);
