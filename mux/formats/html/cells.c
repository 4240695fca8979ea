#include "mux/formats/html/cells.h"

#include "common/base/units.h"

enum { FINE_SLICES = 256, COARSE_SLICES = 32, FIRST_MERGE_AT = 8192, FEW_THREADS = 16 };

// What counts as rare grows fourfold with each round, and in the last takes in everything.
enum { RARE_ROUNDS = 11 };
static const double FIRST_RARE_SHARE = 1e-6;

void cells_init(struct cells *cells, struct cell_limits limits)
{
	*cells = (struct cells){ .slice_ns = NS_PER_MS,
				 .slice_count = 1,
				 .limits = limits,
				 .most_slices = FINE_SLICES,
				 .merge_at = FIRST_MERGE_AT,
				 .prune_at = limits.nodes };
	call_tree_init(&cells->tree, DETAIL_LINE);
}

void cells_deinit(struct cells *cells)
{
	call_tree_deinit(&cells->tree);
	thread_set_deinit(&cells->threads);
	ARRAY_DEINIT(&cells->list);
}

static int compare_cells(const void *left, const void *right)
{
	const struct cell *a = left, *b = right;
	if (a->node != b->node || a->thread != b->thread)
		return COMPARE(key_pair(a->node, a->thread), key_pair(b->node, b->thread));
	if (a->series != b->series || a->waker != b->waker)
		return COMPARE(key_pair(a->series, a->waker), key_pair(b->series, b->waker));
	return COMPARE(a->slice, b->slice);
}

// A counting sort by node leaves only the few cells of each node to be compared.
static void sort_cells(struct cells *cells)
{
	size_t node_count = cells->tree.nodes.count;
	SCOPED_FREE uint32_t *places = xcalloc_resident(node_count + 1, sizeof(*places));
	ARRAY_EACH (cell, &cells->list)
		places[cell->node + 1]++;
	for (size_t node = 1; node < node_count; node++)
		places[node] += places[node - 1];
	SCOPED_FREE struct cell *unsorted = xmemdup(cells->list.items, cells->list.count * sizeof(*unsorted));
	for (size_t i = 0; i < cells->list.count; i++)
		cells->list.items[places[unsorted[i].node]++] = unsorted[i];
	for (size_t node = 0, first = 0; node < node_count; first = places[node++])
		if (places[node] - first > 1)
			qsort(cells->list.items + first, places[node] - first, sizeof(struct cell),
			      compare_cells);
}

static void merge_equal_neighbours(struct cells *cells)
{
	struct cell *list = cells->list.items;
	size_t count = 0;
	ARRAY_EACH (cell, &cells->list) {
		if (count && !compare_cells(&list[count - 1], cell))
			list[count - 1].weight += cell->weight;
		else
			list[count++] = *cell;
	}
	cells->list.count = count;
}

static void merge_equal_cells(struct cells *cells)
{
	sort_cells(cells);
	merge_equal_neighbours(cells);
}

// This keeps the cells in order.
static void widen_slices(struct cells *cells)
{
	cells->slice_ns *= 2;
	cells->slice_count = (cells->slice_count + 1) / 2;
	ARRAY_EACH (cell, &cells->list)
		cell->slice /= 2;
}

static void compact(struct cells *cells)
{
	merge_equal_cells(cells);
	while (cells->list.count > cells->limits.cells && cells->slice_count > COARSE_SLICES) {
		cells->most_slices = MAX(cells->most_slices / 2, COARSE_SLICES);
		widen_slices(cells);
		merge_equal_neighbours(cells);
	}
	cells->merge_at = MAX(FIRST_MERGE_AT, 2 * cells->list.count);
}

void cells_add(struct cells *cells, struct cell cell, uint64_t time_ns, bool is_interval)
{
	if (cells->list.count >= cells->merge_at)
		compact(cells);
	while (time_ns / cells->slice_ns >= cells->most_slices)
		widen_slices(cells);
	cell.slice = (uint32_t)(time_ns / cells->slice_ns);
	cells->slice_count = MAX(cells->slice_count, cell.slice + 1);

	uint64_t left = cell.weight;
	for (uint64_t room = time_ns % cells->slice_ns; is_interval && cell.slice && left > room;
	     room = cells->slice_ns) {
		cell.weight = room;
		ARRAY_PUSH(&cells->list, cell);
		left -= room;
		cell.slice--;
	}
	cell.weight = left;
	ARRAY_PUSH(&cells->list, cell);
}

static void merge_threads_by_name(struct cells *cells)
{
	struct thread_set merged = { 0 };
	ARRAY_EACH (cell, &cells->list) {
		struct sampled_thread thread = cells->threads.threads.items[cell->thread];
		thread.pid = thread.tid = UINT32_MAX;
		cell->thread = thread_set_add(&merged, thread);
	}
	cells->has_merged_threads = merged.threads.count < cells->threads.threads.count;
	thread_set_deinit(&cells->threads);
	cells->threads = merged;
	merge_equal_cells(cells);
}

// Returns for each cell its share of its series.
static float *cell_shares(const struct cells *cells)
{
	SCOPED(table_deinit) struct table series_totals = { 0 };
	ARRAY_EACH (cell, &cells->list)
		table_put(&series_totals, cell->series)->number += cell->weight;
	float *shares = xcalloc(cells->list.count, sizeof(*shares));
	for (size_t i = 0; i < cells->list.count; i++) {
		const struct cell *cell = &cells->list.items[i];
		shares[i] =
			(float)cell->weight / (float)MAX(table_put(&series_totals, cell->series)->number, 1);
	}
	return shares;
}

// common_ancestors first sums the shares, and then overwrites each with the ancestor, to save memory.
union node_note {
	float share; // The sum, over the series, of the share that passes through the node.
	uint32_t ancestor;
};

// Returns for each node the innermost one on its stack that is common enough; the outermost always is.
// Returns NULL, sooner, if every cell is.
static union node_note *common_ancestors(const struct cells *cells, double least_share)
{
	const struct tree_node *nodes = cells->tree.nodes.items;
	SCOPED_FREE float *shares = cell_shares(cells);
	bool has_rare = false;
	for (size_t i = 0; i < cells->list.count; i++)
		has_rare |= shares[i] < least_share;
	if (!has_rare)
		return NULL;
	union node_note *notes = xcalloc_resident(cells->tree.nodes.count, sizeof(*notes));
	for (size_t i = 0; i < cells->list.count; i++)
		notes[cells->list.items[i].node].share += shares[i];
	for (size_t node = cells->tree.nodes.count - 1; node; node--)
		notes[nodes[node].parent].share += notes[node].share;
	notes[TREE_ROOT].ancestor = TREE_ROOT;
	for (uint32_t node = 1; node < cells->tree.nodes.count; node++) {
		uint32_t parent = nodes[node].parent;
		bool is_common = parent == TREE_ROOT || notes[node].share >= least_share;
		notes[node].ancestor = is_common ? node : notes[parent].ancestor;
	}
	return notes;
}

static void drop_unused_nodes(struct cells *cells)
{
	struct call_tree *tree = &cells->tree;
	SCOPED_FREE uint32_t *numbers = xcalloc_resident(tree->nodes.count, sizeof(*numbers));
	ARRAY_EACH (cell, &cells->list)
		numbers[cell->node] = 1;
	for (size_t node = tree->nodes.count - 1; node; node--)
		numbers[tree->nodes.items[node].parent] |= numbers[node];
	call_tree_prune(tree, numbers);
	ARRAY_EACH (cell, &cells->list)
		cell->node = numbers[cell->node];
}

// A stack below the share keeps its leaf, and its outer frames as far as they are common enough. The tree
// then shrinks, so each round costs only what the one before has left. Returns whether a stack changed.
static bool shorten_rare_stacks(struct cells *cells, double least_share)
{
	struct call_tree *tree = &cells->tree;
	union node_note *notes = common_ancestors(cells, least_share);
	if (!notes)
		return false;
	uint32_t label_frame = 0;
	bool has_changed = false;
	ARRAY_EACH (cell, &cells->list) {
		const struct tree_node leaf = tree->nodes.items[cell->node];
		uint32_t kept = notes[leaf.parent].ancestor;
		if (kept == leaf.parent)
			continue;
		uint32_t label = label_frame ? call_tree_child(tree, kept, label_frame)
					     : call_tree_label(tree, kept, "[rare calls]");
		label_frame = tree->nodes.items[label].frame;
		uint32_t node = call_tree_child(tree, label, leaf.frame);
		has_changed |= node != cell->node;
		cell->node = node;
	}
	free(notes);
	if (!has_changed)
		return false;
	cells->has_shortened_stacks = true;
	cells->rare_share = MAX(cells->rare_share, least_share);
	drop_unused_nodes(cells);
	return true;
}

static double rare_share_of(int round)
{
	return FIRST_RARE_SHARE * (1 << 2 * round);
}

void cells_make_room(struct cells *cells)
{
	if (cells->tree.nodes.count <= cells->prune_at)
		return;
	for (int round = 0; round < RARE_ROUNDS && cells->tree.nodes.count > cells->limits.nodes / 2; round++)
		shorten_rare_stacks(cells, rare_share_of(round));
	cells->prune_at = MAX(cells->limits.nodes, 2 * cells->tree.nodes.count);
}

static bool is_within_limits(const struct cells *cells)
{
	return cells->tree.nodes.count <= cells->limits.nodes && cells->list.count <= cells->limits.cells;
}

void cells_finish(struct cells *cells)
{
	call_tree_restart(&cells->tree);
	// Or the rare stacks of the recording's last part would be the only whole ones.
	if (cells->has_shortened_stacks)
		shorten_rare_stacks(cells, cells->rare_share);
	compact(cells);
	size_t thread_count = cells->threads.threads.count;
	if (thread_count > cells->limits.threads ||
	    (cells->list.count > cells->limits.cells && thread_count > FEW_THREADS))
		merge_threads_by_name(cells);
	for (int round = 0; round < RARE_ROUNDS && !is_within_limits(cells); round++)
		if (shorten_rare_stacks(cells, rare_share_of(round)))
			merge_equal_cells(cells);
}

// Sorting and shortening each take at most a copy of the cells and a number for each node.
size_t cells_headroom(const struct cells *cells)
{
	return call_tree_growth_bytes(&cells->tree) + cells->list.count * sizeof(struct cell) +
	       cells->tree.nodes.count * sizeof(union node_note);
}
