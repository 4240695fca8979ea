// One address space's mappings as a sorted array, shared between processes until one of them changes it.
// NULL is an empty set.
#pragma once

#include "common/process/spaces.h"

struct mappings;

// Returns another reference to the same set.
struct mappings *mappings_share(struct mappings *set);
void mappings_release(struct mappings *set);

// Lays a mapping over whatever was in its range; module 0 only clears the range. If that changes
// anything, the set gets the version `new_version`.
void mappings_place(struct mappings **set, struct mapping added, uint64_t new_version);

struct space mappings_view(const struct mappings *set);
