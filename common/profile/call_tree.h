// Stacks merged by what they hold, whichever process and address they came from. The tree copies what it
// needs from a stream's tables, so it outlives their restarts, and it grows with distinct stacks alone.
// An inlined call is a frame of its own, and an incomplete stack hangs under a frame that says why.
#pragma once

#include "common/profile/profile.h"

// What makes two frames differ. Fields of a frame that its level leaves out are 0.
enum frame_detail {
	DETAIL_NAME,     // The name, made printable and free of semicolons.
	DETAIL_FUNCTION, // The name as it is, and the name of the module's file, whichever folder and build.
	DETAIL_LINE,     // The name as it is, module, role, file and line.
	DETAIL_ADDRESS,  // Also the linkage name and the address in the module.
};

enum frame_role {
	FRAME_CALLED,
	FRAME_INLINED,    // Into the frame that is its parent.
	FRAME_INCOMPLETE, // "[incomplete:REASON]", in module 0.
	FRAME_LABEL,      // A heading that a view has added, likewise.
};

// Names and paths are numbers in `strings`, where 0 is "".
struct tree_frame {
	uint64_t file_offset, address;
	uint32_t name, linkage_name;
	uint32_t file, line;
	uint32_t module;
	enum frame_role role;
};

struct tree_module {
	uint32_t path;
	enum module_kind kind;
	struct build_id build_id;
	uint64_t start, end, file_offset; // Of the first mapping in which it was met.
};

// A parent has a lower number than its children.
struct tree_node {
	uint32_t parent, frame;
	uint32_t first_child, next_sibling; // 0 for none.
};

enum { TREE_ROOT = 0 }; // The empty stack. Like module 0, its frame is a blank.

struct call_tree {
	enum frame_detail detail;
	struct intern strings;
	struct intern frames;
	ARRAY(struct tree_module) modules;
	ARRAY(struct tree_node) nodes;

	// Private.
	struct intern module_keys;
	struct table later_children;            // From parent and frame, for all but a node's first child.
	uint32_t frame_of_end[STACK_END_COUNT]; // 0 until it is needed.
	ARRAY(uint32_t) frame_of_line;          // By the stream's numbers; 0 until it is needed.
	ARRAY(uint32_t) frame_of_name;          // Likewise, for DETAIL_NAME.
	ARRAY(struct node_memo) node_of_stack;  // Likewise.
	ARRAY(uint32_t) pending;
};

void call_tree_init(struct call_tree *tree, enum frame_detail detail);
void call_tree_deinit(struct call_tree *tree);

// Returns the node of a stack of the stream, hung under `top`, adding what is new.
uint32_t call_tree_add(struct call_tree *tree, uint32_t top, const struct tables *tables,
		       const struct stack *added);

// These find a child, or add it.
uint32_t call_tree_child(struct call_tree *tree, uint32_t parent, uint32_t frame);
uint32_t call_tree_label(struct call_tree *tree, uint32_t parent, const char *name);

// Removes the nodes whose entry in `numbers` is 0, and puts the new number of each other one there. The root
// stays, and so must the parent of every node that does. This includes a call_tree_restart.
void call_tree_prune(struct call_tree *tree, uint32_t *numbers);

// The memory that adding a few more stacks may take all at once.
static inline size_t call_tree_growth_bytes(const struct call_tree *tree)
{
	return table_growth_bytes(&tree->later_children);
}

// The node whose self a stack of this event is: the leaf, or for an event that is charged to user code the
// innermost user frame, if there is one.
uint32_t call_tree_self_node(const struct call_tree *tree, const struct event *event, uint32_t leaf);

// Forgets the stream's numbers. Call it at ITEM_RESTART, and before adding from another stream.
void call_tree_restart(struct call_tree *tree);

static inline const struct tree_frame *call_tree_frame(const struct call_tree *tree, uint32_t frame)
{
	return (const struct tree_frame *)intern_at(&tree->frames, frame);
}

static inline const struct tree_frame *call_tree_frame_of(const struct call_tree *tree, uint32_t node)
{
	return call_tree_frame(tree, tree->nodes.items[node].frame);
}

static inline const char *call_tree_text(const struct call_tree *tree, uint32_t string)
{
	return intern_at(&tree->strings, string);
}
