// The names of the functions that DWARF says were defined in source, whether or not they kept code of their
// own. An alias is not among them, which is what tells it from a function that was merged with its twin.
#pragma once

#include <elfutils/libdw.h>

#include "common/base/table.h"

// Adds those of one unit to a set, whose keys are hashes.
void definitions_add_unit(struct table *names, Dwarf_Die *unit);

bool definitions_have(const struct table *names, const char *name);
