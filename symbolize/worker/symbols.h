// The code symbols of a module, merged from its tables, with one name for each address.
// A symbol covers its own size and no more. One without a size, as assembly leaves them, runs to the next
// symbol, the edge of an FDE or the end of its section, whichever is first.
#pragma once

#include "common/elf/elf_tables.h"
#include "common/pool/shared_part.h"
#include "symbolize/worker/layout.h"

enum { SYMBOL_TABLE_COUNT = 4 };

// It holds no pointer, so that workers and runs can share it.
struct code_symbol {
	uint64_t address;
	uint32_t name_offset;
	uint8_t table;
	bool is_weak, has_size;
	bool follows_alias; // The symbol before it in the index is a function's that gave way to it.
};

// Set the first two, then load it.
struct symbols {
	struct symbol_list tables[SYMBOL_TABLE_COUNT]; // Names are borrowed from these.
	// In many kernels a vDSO function is one jump to a body that has no symbol. The body then gets its
	// name. So does the nop before arm64's signal trampoline, where a chain of return addresses puts that
	// frame.
	bool is_vdso;

	const struct symbol_index_header *header; // The rest lie in the same memory.
	const struct code_symbol *index;
	struct range_map sized;
	struct range_map labels; // Those without a size, each up to the next.
};

// Takes the index from the worker or run that built it, if one has. The part's key must name the tables'
// files.
void symbols_load(struct symbols *symbols, const struct code_layout *layout, struct shared_part part);

const struct code_symbol *symbols_find(const struct symbols *symbols, struct code_layout *layout,
				       uint64_t address);

// It may end in @VERSION or @@VERSION.
static inline const char *symbols_name(const struct symbols *symbols, const struct code_symbol *symbol)
{
	return (const char *)symbols->tables[symbol->table].names.next + symbol->name_offset;
}

// Goes through the other names at a symbol's address, and returns NULL after the last.
static inline const struct code_symbol *symbol_next_alias(const struct code_symbol *symbol)
{
	return symbol->follows_alias ? symbol - 1 : NULL;
}
