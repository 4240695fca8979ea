// One address space's mappings, as a tree whose nodes are shared between processes and between moments: a
// change copies only the path to it. So a fork, a change and keeping a space as it is now all cost little,
// however many mappings there are. The nodes lie in shared memory, where workers can read them.
#pragma once

#include "common/model/mapping.h"

// NULL is an empty set.
struct mappings;

// Returns another reference to the same set. Changes through one reference do not show through the others.
struct mappings *mappings_share(struct mappings *set);
void mappings_release(struct mappings *set);

// Lays a mapping over whatever was in its range; module 0 only clears the range. If that changes
// anything, the set gets the version `new_version`.
void mappings_place(struct mappings **set, struct mapping added, uint64_t new_version);

// Lasts until the set changes, or from space_hold until space_release.
struct space mappings_view(const struct mappings *set);
void space_hold(const struct space *space);
void space_release(const struct space *space);

// The memory that holds the nodes of all this process's sets, once there has been a mapping.
struct mapping_memory {
	int fd;
	struct mapping_node *nodes;
	size_t size; // To map. The file grows up to this.
};

const struct mapping_memory *mapping_memory(void);

// The place in that memory of a mapping that is in some set. Another mapping may have it later.
uint32_t mapping_number(const struct mapping *mapping);
