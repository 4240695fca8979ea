// Where a module's code is, and where its functions start and end according to .eh_frame.
// Neither needs symbols or section headers.
#pragma once

#include "common/elf/fde_index.h"
#include "symbolize/worker/range_map.h"

struct code_layout {
	const struct elf_file *file;
	struct range_map code; // Executable sections or, without section headers, segments.
	struct fde_index functions;
};

// The file must outlive the layout.
void layout_init(struct code_layout *layout, const struct elf_file *file);

// Debug info for functions that the linker dropped points at or near address 0, so it fails this test.
bool layout_is_code(const struct code_layout *layout, uint64_t address);

// Built on first use.
const struct fde_index *layout_functions(struct code_layout *layout);
