// The samples of a flame graph page, added up by stack, thread, event and slice of time.
// However long the recording, the page stays small enough to open at once. What is given up for that, in
// this order: the resolution of time; the ids of threads that share their names; the middle of the rarest
// stacks. The sum of all, and the time spent in each line itself, are always exact.
#pragma once

#include "common/profile/call_tree.h"
#include "mux/formats/thread_set.h"

struct cell {
	uint32_t node, thread, event, slice;
	uint64_t weight;
};

struct cell_limits {
	size_t cells, nodes, threads;
};

struct cells {
	struct call_tree tree; // A label with the name of the process, then its stacks.
	struct thread_set threads;
	ARRAY(struct cell) list; // After cells_finish: distinct, and in the order of their nodes.
	uint64_t slice_ns;
	uint32_t slice_count;
	bool has_merged_threads; // Their ids are UINT32_MAX.
	bool has_shortened_stacks;

	// Private.
	struct cell_limits limits;
	uint32_t most_slices;
	size_t merge_at;
};

void cells_init(struct cells *cells, struct cell_limits limits);
void cells_deinit(struct cells *cells);

// Counts a sample taken at `time_ns` from the start. With `is_interval` its weight is the time that led up
// to it, and is spread over the slices that it covers. The slice of `cell` is ignored.
void cells_add(struct cells *cells, struct cell cell, uint64_t time_ns, bool is_interval);

// Brings the cells within the limits.
void cells_finish(struct cells *cells);

// Returns for each node its number, from 1, among those on the stack of some cell, or else 0. The root is
// not counted. The caller frees the array.
uint32_t *cells_number_nodes(const struct cells *cells, size_t *count);
