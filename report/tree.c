// Call trees: from the outermost frames down, or from one function up through its callers.
#include "report/views.h"

enum {
	RARE_FRACTION = 200, // On a terminal, a call with less than one part in this many is left out.
	STACKS_BETWEEN_MEASUREMENTS = 1024,
};

typedef ARRAY(uint64_t) node_weights;

// The weights go by node, and cover all of the tree.
struct weighted_tree {
	uint32_t root;
	node_weights total;
	node_weights self; // Empty for a tree of callers.
};

struct tree_visit {
	uint32_t node, depth;
};

// Nodes heavier than `weight` are shown, and so many of those that have just that weight.
struct tree_cutoff {
	uint64_t weight;
	size_t equals;
};

// Turns the weight of the stacks that end at each node into that of those which pass through it. Returns how
// many nodes below the root have any.
static size_t add_to_parents(const struct call_tree *tree, struct weighted_tree *weighted)
{
	size_t count = 0;
	uint64_t *total = weighted->total.items;
	for (size_t node = weighted->total.count - 1; node > weighted->root; node--) {
		total[tree->nodes.items[node].parent] += total[node];
		count += total[node] != 0;
	}
	return count;
}

static size_t count_at_least(const struct weighted_tree *weighted, uint64_t weight)
{
	size_t count = 0;
	for (size_t node = weighted->root + 1; node < weighted->total.count; node++)
		count += weighted->total.items[node] >= weight;
	return count;
}

// No node outweighs its parent, so the heaviest nodes are a tree too.
static struct tree_cutoff choose_cutoff(const struct view *view, const struct weighted_tree *weighted)
{
	uint64_t whole = weighted->total.items[weighted->root], top = view->options->top;
	if (!top)
		return (struct tree_cutoff){ view->printer.is_terminal ? whole / RARE_FRACTION : 0 };
	uint64_t low = 0, high = whole;
	while (low < high) {
		uint64_t middle = low + (high - low) / 2;
		if (count_at_least(weighted, middle + 1) > top)
			low = middle + 1;
		else
			high = middle;
	}
	return (struct tree_cutoff){ low, low ? top - count_at_least(weighted, low + 1) : 0 };
}

static void print_node(struct view *view, const struct event_digest *event,
		       const struct weighted_tree *weighted, struct tree_visit visit, uint64_t total)
{
	print_weight_cells(&view->printer, event, total);
	if (weighted->self.count)
		print_weight_cells(&view->printer, event, weighted->self.items[visit.node]);
	rows_print_indented_cells(&view->rows, rows_of_node(&view->rows, visit.node), visit.depth,
				  &view->printer);
}

static void print_tree(struct view *view, const struct event_digest *event, struct weighted_tree *weighted)
{
	struct printer *printer = &view->printer;
	uint64_t without_stack = weighted->total.items[weighted->root];
	size_t row_count = add_to_parents(view->tree, weighted) + (without_stack != 0);
	struct tree_cutoff cutoff = choose_cutoff(view, weighted);
	print_number_column(printer, "Total%");
	print_number_column(printer, "Total");
	if (weighted->self.count) {
		print_number_column(printer, "Self%");
		print_number_column(printer, "Self");
	}
	rows_print_columns(&view->rows, printer);

	const struct tree_node *nodes = view->tree->nodes.items;
	ARRAY(struct tree_visit) due = { 0 };
	standings children = { 0 };
	ARRAY_PUSH(&due, { weighted->root, UINT32_MAX });
	while (due.count) {
		struct tree_visit visit = due.items[--due.count];
		uint64_t total = weighted->total.items[visit.node];
		if (visit.node != weighted->root) {
			if (total < cutoff.weight || (total == cutoff.weight && !cutoff.equals))
				continue;
			cutoff.equals -= total == cutoff.weight;
			print_node(view, event, weighted, visit, total);
		}
		for (uint32_t child = nodes[visit.node].first_child; child; child = nodes[child].next_sibling)
			ARRAY_PUSH(&children, { child, weighted->total.items[child] });
		standings_sort(&children);
		while (children.count)
			ARRAY_PUSH(&due, { children.items[--children.count].number, visit.depth + 1 });
	}
	if (without_stack)
		print_node(view, event, weighted, (struct tree_visit){ weighted->root }, without_stack);
	print_table(printer, row_count);
	ARRAY_DEINIT(&due);
	ARRAY_DEINIT(&children);
}

void view_tree(struct view *view, const struct event_digest *event)
{
	struct weighted_tree weighted = { TREE_ROOT };
	ARRAY_COVER(&weighted.total, view->tree->nodes.count);
	ARRAY_COVER(&weighted.self, view->tree->nodes.count);
	for (size_t stack = 0; stack < event->amounts.keys.count; stack++) {
		uint32_t leaf = (uint32_t)event->amounts.keys.items[stack];
		uint64_t weight = sums_row(&event->amounts, stack)[SUM_WEIGHT];
		weighted.total.items[leaf] += weight;
		weighted.self.items[call_tree_self_node(view->tree, event->event, leaf)] += weight;
	}
	print_tree(view, event, &weighted);
	ARRAY_DEINIT(&weighted.total);
	ARRAY_DEINIT(&weighted.self);
}

// Adds the stack upside down, from the outermost call of the function so that recursion counts once. Returns
// the last node added, or the root if the stack does not pass through the function.
static uint32_t add_callers(struct view *view, uint32_t root, uint32_t leaf, uint32_t function)
{
	struct call_tree *tree = view->tree;
	uint32_t outermost = TREE_ROOT, added = root;
	for (uint32_t node = leaf; node != TREE_ROOT; node = tree->nodes.items[node].parent)
		if (call_tree_frame_of(tree, node)->name == function)
			outermost = node;
	for (uint32_t node = outermost; node != TREE_ROOT; node = tree->nodes.items[node].parent)
		added = call_tree_child(tree, added, tree->nodes.items[node].frame);
	return added;
}

bool view_caller_tree(struct view *view, const struct digest *digest, const struct event_digest *event,
		      uint32_t function, struct error *err)
{
	// No stack has the blank frame, so the callers can hang under it in the same tree.
	struct weighted_tree weighted = { call_tree_child(view->tree, TREE_ROOT, 0) };
	size_t node_count = view->tree->nodes.count;
	bool fits = true;
	for (size_t stack = 0; stack < event->amounts.keys.count && fits; stack++) {
		uint32_t end = add_callers(view, weighted.root, (uint32_t)event->amounts.keys.items[stack],
					   function);
		ARRAY_COVER(&weighted.total, view->tree->nodes.count);
		if (end != weighted.root)
			weighted.total.items[end] += sums_row(&event->amounts, stack)[SUM_WEIGHT];
		if ((stack + 1) % STACKS_BETWEEN_MEASUREMENTS == 0 && view->tree->nodes.count > node_count)
			fits = !digest_is_over_the_cap(digest);
	}
	if (fits && weighted.total.count)
		print_tree(view, event, &weighted);
	ARRAY_DEINIT(&weighted.total);
	return fits ||
	       fail(err, "the callers do not fit the memory cap of %s: raise --max-memory, or use --hide",
		    format_size(digest->max_memory_bytes).text);
}
