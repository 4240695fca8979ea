// The code symbols of a module, merged from its tables, with one name for each address.
// A symbol covers its own size and no more. One without a size, as assembly leaves them, runs to the next
// symbol, the edge of an FDE or the end of its section, whichever is first.
#pragma once

#include "common/base/table.h"
#include "common/elf/elf_tables.h"
#include "symbolize/worker/layout.h"

// A function's symbol that gave way to another at the same address.
struct symbol_alias {
	struct elf_symbol symbol;
	uint32_t next; // An index plus one, or 0.
};

// All zeros is an empty set. Names are borrowed from the files.
struct symbols {
	ARRAY(struct elf_symbol) entries;
	struct range_map sized;
	struct range_map labels; // Those without a size, each up to the next.
	ARRAY(struct symbol_alias) aliases;
	struct table first_alias; // An index plus one, by address.
};

void symbols_add(struct symbols *symbols, struct symbol_list list, const struct code_layout *layout);

// In many kernels a vDSO function is one jump to a body that has no symbol. Gives the body its name. Also
// names the nop before arm64's signal trampoline, where a chain of return addresses puts that frame.
void symbols_follow_jumps(struct symbols *symbols, const struct code_layout *layout);

// Call once, between adding and finding.
void symbols_finish(struct symbols *symbols, const struct code_layout *layout);

const struct elf_symbol *symbols_find(const struct symbols *symbols, struct code_layout *layout,
				      uint64_t address);

// These go through the other names at a symbol's address, and return NULL after the last.
const struct symbol_alias *symbols_first_alias(const struct symbols *symbols,
					       const struct elf_symbol *symbol);
const struct symbol_alias *symbols_next_alias(const struct symbols *symbols,
					      const struct symbol_alias *alias);
