// Reads the table by which Go's runtime names and walks its own stacks. No stripping removes it, and it holds
// each function's name, frame size, lines and inlined calls. Both layouts since Go 1.18 are read.
// The bytes are untrusted. Addresses are the file's own, and all that is returned borrows from the file.
#pragma once

#include "common/elf/elf_file.h"

// All zeros is an empty table.
struct pclntab {
	const struct elf_file *file;
	const struct pclntab_layout *layout;
	uint8_t instruction_size; // The unit in which its tables advance the address.
	uint64_t text;            // Functions are placed relative to this address.
	uint64_t funcdata;        // Likewise their trees of inlined calls; 0 if those were not found.
	size_t function_count;
	struct cursor names, units, files, values, functions;
};

struct go_function {
	uint64_t start;
	const char *name;
	bool is_top_frame; // It is the outermost frame of a goroutine, a thread or a signal handler.
	bool writes_sp;    // It loads the stack pointer, after which its frame size does not hold.
	struct cursor record;
};

struct go_frame {
	const char *name;
	const char *file; // NULL if unknown.
	uint32_t line;
};

// Leaves the table empty if the file was not built by Go 1.18 or later.
void pclntab_init(struct pclntab *table, const struct elf_file *file);

// Fails outside Go's functions, as in the C code of a program that uses cgo.
bool pclntab_find(const struct pclntab *table, uint64_t address, struct go_function *out);

// Fails likewise for one of the C functions that the table may list. The index is below function_count.
bool pclntab_function_at(const struct pclntab *table, size_t index, struct go_function *out);

// Gives how far the function has lowered the stack pointer when it reaches the address.
bool pclntab_frame_size(const struct pclntab *table, const struct go_function *function, uint64_t address,
			uint32_t *out);

// Describes the innermost source frame at an address. If that is an inlined call, returns true and moves the
// address to one that stands for the place of the call. A damaged table can do so for ever.
bool pclntab_source_frame(const struct pclntab *table, const struct go_function *function, uint64_t *address,
			  struct go_frame *out);
