// What is made of a module once, and then shared between its workers and kept for later runs.
#pragma once

#include "common/elf/elf_file.h"
#include "common/pool/shared_part.h"

enum module_part { PART_DWARF, PART_DWZ, PART_UNIT_INDEX, PART_SYMBOL_INDEX };

// `mapped` is the module's own file, and `source` the one that the part is made from, which may be closed.
struct shared_part module_part(enum module_part part, uint32_t module, const struct elf_file *mapped,
			       const struct elf_file *source);
