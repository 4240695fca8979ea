// The functions of one compilation unit and the calls inlined into them, by address. Only the top of the
// unit is read at first, and a function's body when an address in it is first asked for.
#pragma once

#include <elfutils/libdw.h>

#include "symbolize/worker/layout.h"

// A function, or one inlined call.
struct inline_scope {
	Dwarf_Die entry;
	uint32_t parent_at; // How many places before this one the enclosing scope is; 0 for the function.

	// Set by scope_describe.
	bool is_described;
	const char *name, *linkage_name; // Either may be NULL.
	uint32_t call_file, call_line;
};

struct scopes;

// The layout must outlive the result.
struct scopes *scopes_create(Dwarf_Die *unit, const struct code_layout *layout);

// Returns the innermost scope at the address, or NULL. Sets *is_damaged if entries could not be read.
struct inline_scope *scopes_find(struct scopes *scopes, uint64_t address, bool *is_damaged);

static inline struct inline_scope *scope_parent(struct inline_scope *scope)
{
	return scope->parent_at ? scope - scope->parent_at : NULL;
}

void scope_describe(struct inline_scope *scope);

// Adds those of an entry's address ranges that are code, with the value and rank of `model`.
// Returns whether there were any.
bool add_entry_ranges(struct range_map *map, Dwarf_Die *entry, const struct code_layout *layout,
		      struct range model);

// The string in one of an entry's own attributes, or NULL.
const char *entry_text(Dwarf_Die *entry, unsigned name);
