#include "common/profile/call_tree.h"

#include "common/base/text.h"

// The tree's node for one of the stream's. It differs with the top and with the reason for being incomplete,
// but a stack seldom occurs under two of those, so only the latest is remembered.
struct node_memo {
	uint32_t node;
	uint32_t base; // The node that its outermost frame hangs under.
};

static uint32_t add_frame(struct call_tree *tree, const struct tree_frame *frame)
{
	return intern_bytes(&tree->frames, frame, sizeof(*frame));
}

void call_tree_init(struct call_tree *tree, enum frame_detail detail)
{
	*tree = (struct call_tree){ .detail = detail };
	intern_text(&tree->strings, "");
	intern_text(&tree->module_keys, "");
	add_frame(tree, &(struct tree_frame){ 0 });
	ARRAY_PUSH(&tree->modules, { 0 });
	ARRAY_PUSH(&tree->nodes, { 0 });
}

void call_tree_restart(struct call_tree *tree)
{
	ARRAY_DEINIT(&tree->frame_of_line);
	ARRAY_DEINIT(&tree->frame_of_name);
	ARRAY_DEINIT(&tree->node_of_stack);
}

void call_tree_deinit(struct call_tree *tree)
{
	call_tree_restart(tree);
	intern_deinit(&tree->strings);
	intern_deinit(&tree->frames);
	intern_deinit(&tree->module_keys);
	table_deinit(&tree->later_children);
	ARRAY_DEINIT(&tree->modules);
	ARRAY_DEINIT(&tree->nodes);
	ARRAY_DEINIT(&tree->pending);
}

static uint32_t copy_string(struct call_tree *tree, const struct tables *tables, uint32_t string)
{
	return intern_text(&tree->strings, tables_text(tables, string));
}

static uint32_t copy_module(struct call_tree *tree, const struct tables *tables, const struct node_row *node)
{
	const struct module_row *row = &tables->modules.items[tables->locations.items[node->location].module];
	bool is_by_name = tree->detail == DETAIL_FUNCTION;
	const char *text = tables_text(tables, row->path);
	uint32_t path = intern_text(&tree->strings, is_by_name ? base_name(text) : text);
	uint32_t key[2 + BUILD_ID_MAX_BYTES / sizeof(uint32_t)] = { path, row->kind };
	if (!is_by_name)
		memcpy(&key[2], row->build_id.bytes, BUILD_ID_MAX_BYTES);
	uint32_t module = intern_bytes(&tree->module_keys, key, sizeof(key));
	if (module == tree->modules.count) {
		const struct mapping_row *mapping = &tables->mappings.items[node->mapping];
		ARRAY_PUSH(&tree->modules, { path, row->kind, row->build_id, mapping->start, mapping->end,
					     mapping->file_offset });
	}
	return module;
}

static uint32_t copy_name_frame(struct call_tree *tree, const struct tables *tables, uint32_t name)
{
	ARRAY_COVER(&tree->frame_of_name, tables->strings.entries.count);
	uint32_t *frame = &tree->frame_of_name.items[name];
	if (!*frame) {
		SCOPED_BUFFER struct buffer text = { 0 };
		append_printable(&text, tables_text(tables, name), ";");
		*frame = add_frame(tree, &(struct tree_frame){
						 .name = intern_text(&tree->strings, buffer_text(&text)) });
	}
	return *frame;
}

// `level` counts from the innermost of the node's inline chain.
static uint32_t copy_frame(struct call_tree *tree, const struct tables *tables, const struct node_row *node,
			   uint32_t level)
{
	const struct location_row *location = &tables->locations.items[node->location];
	const struct line_row *line = &tables->lines.items[location->first_line + level];
	if (tree->detail == DETAIL_NAME)
		return copy_name_frame(tree, tables, line->name);
	struct tree_frame frame = { 0 };
	frame.name = copy_string(tree, tables, line->name);
	frame.module = copy_module(tree, tables, node);
	if (tree->detail == DETAIL_FUNCTION)
		return add_frame(tree, &frame);
	frame.file = copy_string(tree, tables, line->file);
	frame.line = line->line;
	frame.role = level + 1 < location->line_count ? FRAME_INLINED : FRAME_CALLED;
	if (tree->detail == DETAIL_ADDRESS) {
		frame.linkage_name = copy_string(tree, tables, line->linkage_name);
		frame.file_offset = location->file_offset;
		frame.address = location->address;
	}
	return add_frame(tree, &frame);
}

// Most nodes have one child, so only the others cost a place in the hash table.
uint32_t call_tree_child(struct call_tree *tree, uint32_t parent, uint32_t frame)
{
	uint32_t first = tree->nodes.items[parent].first_child, added = (uint32_t)tree->nodes.count;
	if (!first) {
		ARRAY_PUSH(&tree->nodes, { parent, frame });
		tree->nodes.items[parent].first_child = added;
		return added;
	}
	if (tree->nodes.items[first].frame == frame)
		return first;
	struct table_entry *entry = table_put(&tree->later_children, key_pair(parent, frame));
	if (!entry->number) {
		ARRAY_PUSH(&tree->nodes,
			   { parent, frame, .next_sibling = tree->nodes.items[first].next_sibling });
		entry->number = tree->nodes.items[first].next_sibling = added;
	}
	return (uint32_t)entry->number;
}

uint32_t call_tree_label(struct call_tree *tree, uint32_t parent, const char *name)
{
	const struct tree_frame frame = { .name = intern_text(&tree->strings, name), .role = FRAME_LABEL };
	return call_tree_child(tree, parent, add_frame(tree, &frame));
}

// Nodes keep their order, so each one moves down to a place that has been read already.
void call_tree_prune(struct call_tree *tree, uint32_t *numbers)
{
	size_t count = tree->nodes.count;
	call_tree_restart(tree);
	table_deinit(&tree->later_children);
	tree->nodes.count = 1;
	tree->nodes.items[TREE_ROOT].first_child = numbers[TREE_ROOT] = 0;
	for (size_t i = 1; i < count; i++) {
		const struct tree_node node = tree->nodes.items[i];
		if (numbers[i])
			numbers[i] = call_tree_child(tree, numbers[node.parent], node.frame);
	}
}

static uint32_t base_for(struct call_tree *tree, uint32_t top, enum stack_end end)
{
	if (!stack_end_is_incomplete(end))
		return top;
	if (!tree->frame_of_end[end]) {
		SCOPED_FREE char *name = xasprintf("[incomplete:%s]", stack_end_name(end));
		const struct tree_frame frame = { .name = intern_text(&tree->strings, name),
						  .role = tree->detail == DETAIL_NAME ? FRAME_CALLED
										      : FRAME_INCOMPLETE };
		tree->frame_of_end[end] = add_frame(tree, &frame);
	}
	return call_tree_child(tree, top, tree->frame_of_end[end]);
}

// Hangs the inline chain of one of the stream's nodes under `parent`, and returns its innermost.
static uint32_t add_chain(struct call_tree *tree, const struct tables *tables, const struct node_row *node,
			  uint32_t parent)
{
	const struct location_row *location = &tables->locations.items[node->location];
	for (uint32_t level = location->line_count; level--;) {
		uint32_t *frame = &tree->frame_of_line.items[location->first_line + level];
		if (!*frame)
			*frame = copy_frame(tree, tables, node, level);
		parent = call_tree_child(tree, parent, *frame);
	}
	return parent;
}

// A stream numbers its nodes in order of first use, so those after a new one are the next to be added. What
// they refer to is seldom in a cache, and is fetched in two steps: first the numbers, and then what those
// lead to.
static void prefetch_later_stacks(const struct call_tree *tree, const struct tables *tables, uint32_t stack)
{
	enum { STEP = 24 };
	if (stack + 2 * STEP >= tables->nodes.count)
		return;
	const struct node_row *near = &tables->nodes.items[stack + STEP], *far = near + STEP;
	prefetch(&tree->node_of_stack.items[far->caller]);
	prefetch(&tables->locations.items[far->location].first_line);
	prefetch(&tree->nodes.items[tree->node_of_stack.items[near->caller].node]);
	prefetch(&tree->frame_of_line.items[tables->locations.items[near->location].first_line]);
}

uint32_t call_tree_add(struct call_tree *tree, uint32_t top, const struct tables *tables,
		       const struct stack *added)
{
	ARRAY_COVER(&tree->frame_of_line, tables->lines.count);
	ARRAY_COVER(&tree->node_of_stack, tables->nodes.count);
	struct node_memo *memos = tree->node_of_stack.items;
	uint32_t base = base_for(tree, top, added->end), stack = added->node;
	for (; stack && (!memos[stack].node || memos[stack].base != base);
	     stack = tables->nodes.items[stack].caller)
		ARRAY_PUSH(&tree->pending, stack);
	uint32_t node = stack ? memos[stack].node : base;
	while (tree->pending.count) {
		stack = tree->pending.items[--tree->pending.count];
		prefetch_later_stacks(tree, tables, stack);
		node = add_chain(tree, tables, &tables->nodes.items[stack], node);
		memos[stack] = (struct node_memo){ node, base };
	}
	return node;
}

uint32_t call_tree_self_node(const struct call_tree *tree, const struct event *event, uint32_t leaf)
{
	if (!event_is_charged_to_user_code(event))
		return leaf;
	uint32_t node = leaf;
	while (tree->modules.items[call_tree_frame_of(tree, node)->module].kind == MODULE_KERNEL)
		node = tree->nodes.items[node].parent;
	return call_tree_frame_of(tree, node)->module ? node : leaf;
}
