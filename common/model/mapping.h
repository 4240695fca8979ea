// A mapping puts a part of a module into an address space.
#pragma once

#include <stddef.h>
#include <stdint.h>

struct mapping {
	uint64_t start, end, file_offset; // In anonymous memory, offsets are addresses.
	uint32_t module;
	uint32_t unused;
};

enum child_side { SIDE_LOWER, SIDE_HIGHER };

// A node of a search tree of disjoint mappings. common/process/mappings.h builds them.
struct mapping_node {
	struct mapping mapping;
	// By side, how many nodes away each lies, or 0 for none. Unlike a pointer, that holds in every
	// process.
	int32_t children[2];
	uint32_t references, priority;
};

static inline const struct mapping_node *mapping_node_child(const struct mapping_node *node,
							    enum child_side side)
{
	return node->children[side] ? node + node->children[side] : NULL;
}

// The executable mappings of one process at one moment.
struct space {
	const struct mapping_node *root; // NULL if there are none.
	size_t count;
	uint64_t version; // Equal versions mean equal mappings, across all processes. 0 if empty.
};

// These return NULL if there is no such mapping.
static inline const struct mapping *space_mapping_at(const struct space *space, uint64_t address)
{
	const struct mapping_node *node = space->root;
	while (node && (address < node->mapping.start || address >= node->mapping.end))
		node = mapping_node_child(node, address < node->mapping.start ? SIDE_LOWER : SIDE_HIGHER);
	return node ? &node->mapping : NULL;
}

// The mapping that holds the address, else the next one above it.
static inline const struct mapping *space_mapping_from(const struct space *space, uint64_t address)
{
	const struct mapping *found = NULL;
	for (const struct mapping_node *node = space->root; node;) {
		found = node->mapping.end > address ? &node->mapping : found;
		node = mapping_node_child(node, node->mapping.end > address ? SIDE_LOWER : SIDE_HIGHER);
	}
	return found;
}

// The last mapping that starts below the address.
static inline const struct mapping *space_mapping_before(const struct space *space, uint64_t address)
{
	const struct mapping *found = NULL;
	for (const struct mapping_node *node = space->root; node;) {
		found = node->mapping.start < address ? &node->mapping : found;
		node = mapping_node_child(node, node->mapping.start < address ? SIDE_HIGHER : SIDE_LOWER);
	}
	return found;
}

// Declares `each`, a pointer to every mapping in turn, by rising address.
#define SPACE_EACH(each, space)                                               \
	for (const struct mapping *each = space_mapping_from(space, 0); each; \
	     each = space_mapping_from(space, each->end))
