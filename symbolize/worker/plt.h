// Tells which function a PLT stub leads to: the stub names a GOT slot, and the slot's relocation a symbol.
#pragma once

#include "common/base/table.h"
#include "symbolize/worker/symbols.h"

struct plt {
	const struct elf_file *file;
	const struct plt_architecture *architecture; // NULL for an unknown one.
	struct range_map sections;
	bool has_section_headers;

	// Read when the first stub is met.
	bool relocations_are_read;
	ARRAY(struct relocation) relocations;
	struct table by_slot; // An index into relocations.
};

struct plt_target {
	uint64_t stub_start;
	const char *name;  // NULL if the function is chosen at load time,
	uint64_t resolver; // by the code at this address.
};

// The file must outlive the object.
void plt_init(struct plt *plt, const struct elf_file *file);

// Outside the PLT's sections, a function that only jumps through the GOT also passes for a stub.
bool plt_find(struct plt *plt, uint64_t address, struct plt_target *out);
