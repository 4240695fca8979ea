// Helps capture get a CPU before a ring fills, without starving the stages that empty its queue.
//
// Capture runs at real-time priority where it may. But a real-time thread that stays busy keeps an unwinder
// on its CPU from running at all. The queue then grows, and taking new memory for it keeps capture busier
// still. To break that circle, capture makes way for a while: it runs as an ordinary thread.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

// One pass over the rings.
struct pass_figures {
	uint64_t start, end; // Monotonic.
	size_t queue_bytes;  // The memory that the queue had taken by its end.
};

// All zeros is a thread whose priority has not been changed.
struct priority {
	bool may_be_realtime;
	struct pass_figures last_pass;
	uint64_t make_way_until; // Monotonic.
};

// Changes the calling thread, as far as that is allowed.
void priority_raise(struct priority *priority);

// Call it after each pass. It steps down from real time, or back up, as priority_note_pass decides.
void priority_adjust(struct priority *priority, struct pass_figures pass);

// Returns whether capture should make way after this pass. It does not touch the thread.
bool priority_note_pass(struct priority *priority, struct pass_figures pass);
