// The samples of a flame graph page, added up by stack, thread, series, waker and slice of time.
// However long the recording, the page stays small enough to open at once, and so does the tree on the way.
// What is given up for that, in this order: the resolution of time; the ids of threads that share their
// names; the middle of the rarest stacks. The sum of all, and the time spent in each line itself, are always
// exact.
#pragma once

#include "common/profile/call_tree.h"
#include "mux/formats/thread_set.h"

struct cell {
	uint32_t node, thread, series, waker, slice; // Series and wakers are numbered in weights.h.
	uint64_t weight;
};

struct cell_limits {
	size_t cells, nodes, threads;
};

struct cells {
	struct call_tree tree;
	struct thread_set threads;
	ARRAY(struct cell) list; // After cells_finish: distinct, and in the order of their nodes.
	uint64_t slice_ns;
	uint32_t slice_count;
	bool has_merged_threads; // Their ids are UINT32_MAX.
	bool has_shortened_stacks;

	// Private.
	struct cell_limits limits;
	uint32_t most_slices;
	size_t merge_at, prune_at; // Numbers of cells and of nodes.
	double rare_share;         // The highest that has counted as rare.
};

void cells_init(struct cells *cells, struct cell_limits limits);
void cells_deinit(struct cells *cells);

// Call it before adding a sample's stack to the tree. It may shorten stacks, which gives nodes new numbers.
void cells_make_room(struct cells *cells);

// Counts a sample taken at `time_ns` from the start. With `is_interval` its weight is the time that led up
// to it, and is spread over the slices that it covers. The slice of `cell` is ignored.
void cells_add(struct cells *cells, struct cell cell, uint64_t time_ns, bool is_interval);

// Brings the cells within the limits.
void cells_finish(struct cells *cells);

// The most memory that the next calls may take beyond what the cells hold.
size_t cells_headroom(const struct cells *cells);
