// Two profiles that are compared know a function by its name and by the name of its module's file. A second
// build may have another file name, though, so modules that only one of the profiles has stand in for each
// other.
#pragma once

#include "common/profile/call_tree.h"

enum { IN_OLD_PROFILE = 1, IN_NEW_PROFILE = 2 };

// `sides` has those bits for each node at which a stack ends, and is used up. Returns the module of each
// frame of the tree, which the caller frees. It is the frame's own, unless only the old profile has that, and
// a module that only the new one has holds a function of the same name.
uint32_t *follow_renamed_modules(const struct call_tree *tree, uint8_t *sides);
