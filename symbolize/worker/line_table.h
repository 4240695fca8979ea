// The line table of one compilation unit, DWARF 2 to 5, from untrusted bytes.
// It is decoded here because libdw sorts all of a unit's rows into one list. That is slow, and it lets the
// rows of functions that the linker dropped, which all start at address 0, mix with those of real code.
#pragma once

#include "symbolize/worker/layout.h"

struct line_sections {
	struct cursor line, line_strings, strings; // .debug_line, .debug_line_str and .debug_str.
};

struct source_position {
	const char *file; // NULL if unknown. Lasts as long as the table.
	uint32_t line;
};

struct line_table;

// Returns NULL if the table is damaged. `directory`, the unit's own, may be NULL. It and the sections
// must outlive the table.
struct line_table *line_table_read(const struct line_sections *sections, uint64_t offset,
				   const char *directory, const struct code_layout *layout);

struct source_position line_table_find(struct line_table *table, uint64_t address);

// Returns the path of a file number, as in DW_AT_call_file, or NULL.
const char *line_table_file(struct line_table *table, uint64_t number);
