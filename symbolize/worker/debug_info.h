// Answers from a module's DWARF: the chain of inlined calls at an address, each with a file and line.
// A compilation unit is read when an address in it is first asked for, and damage costs only that unit.
#pragma once

#include "common/base/table.h"
#include "symbolize/worker/line_table.h"

struct source_frame {
	const char *name, *linkage_name; // Either may be NULL. They last as long as the debug info.
	struct source_position position;
};

typedef ARRAY(struct source_frame) source_chain;

struct debug_info;

// `dwz` is the file's supplementary file, or a closed one. The arguments must outlive the result.
// Returns NULL on failure.
struct debug_info *debug_info_open(uint32_t module, const struct elf_file *file, const struct elf_file *dwz,
				   const struct code_layout *layout, struct error *err);

// Appends the frames at an address, the real function last; none if no unit covers it.
// Returns why the answer is less than it should be, or NULL.
const char *debug_info_find(struct debug_info *info, uint64_t address, source_chain *chain);

// Returns the names of the functions (see definitions.h) that can have been merged with the one at an
// address: those of its unit, or of all units if the linker or link-time optimization can merge across them.
const struct table *debug_info_definitions(struct debug_info *info, uint64_t address, bool linker_may_merge);
