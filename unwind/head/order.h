// Puts records in time order, ties in arrival order, by sorting small descriptors.
//
// perf's rule says when that is safe: a round may overlap the round before it but not the one before that,
// so each round marker releases all that is no newer than the newest record before the previous marker.
#pragma once

#include "unwind/head/store.h"

struct pending {
	struct kept_record record;
	uint64_t time;
	uint32_t arrival;      // Wraps; compared by difference.
	uint32_t module : 31;  // Of an MMAP.
	uint32_t is_timed : 1; // Else its time only keeps its place.
};

// All zeros is an empty window.
struct order {
	ARRAY(struct pending) heap;
	uint32_t arrivals;
	uint64_t newest, newest_before_marker;
	uint64_t safe_until; // Records up to this time are due.
	size_t forced;       // So are this many more.
	uint64_t last_released;
	uint64_t late; // Records that came after newer ones had been released.
};

void order_deinit(struct order *order);

// For the result to depend on the input alone, take all that is due before adding more.
void order_add(struct order *order, struct pending record);
void order_end_round(struct order *order);

// Makes the oldest quarter due, for when the window is full.
void order_make_room(struct order *order);

// Makes everything due, for the end of the input.
void order_finish(struct order *order);

// Takes the oldest record if it is due.
bool order_take(struct order *order, struct pending *out);
