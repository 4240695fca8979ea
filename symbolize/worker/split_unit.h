// Split DWARF (-gsplit-dwarf): a skeleton unit in the module stands for the real one in a .dwo file.
#pragma once

#include <elfutils/libdw.h>

// Replaces the skeleton's entry with that of the real unit, or returns why not, which is the caller's to
// free. `directory` is the unit's own, or NULL.
char *split_unit_follow(Dwarf_Die *entry, const char *directory, uint32_t module);
