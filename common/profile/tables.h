// The definitions that the samples of a symbolized stream refer to by number. The symbolize head adds
// rows and sends each before its first use; readers rebuild the same tables. A RESTART record empties
// them, which keeps them to a fixed size. Row 0 of every table is a blank that means "none".
#pragma once

#include "common/base/buffer.h"
#include "common/base/intern.h"
#include "common/model/module.h"
#include "common/model/problem.h"

struct error;

// Names, paths and problems are numbers in `strings`.
struct module_row {
	uint32_t path;
	enum module_kind kind;
	enum module_state state;
	struct build_id build_id;
};

// Processes that map a module at the same address share a row. Kernel and unknown addresses use one
// that starts at 0, so that their offsets are their addresses.
struct mapping_row {
	uint64_t start, end, file_offset;
	uint32_t module;
	int32_t context; // The PERF_CONTEXT_* marker that its addresses come under in a chain.
};

// One level of an inline chain.
struct line_row {
	uint32_t name; // Demangled and never empty: for want of a symbol, "module+0xSTART" or "[unknown]".
	uint32_t linkage_name; // As in the file; 0 if there is no symbol.
	uint32_t file;
	uint32_t line;
};

// An offset in a module, whichever process maps it. For a caller it lies inside the call instruction.
struct location_row {
	uint64_t file_offset;
	uint64_t address;       // The ELF address; the offset again if that is not known.
	uint64_t symbol_offset; // From the start of the outermost function.
	uint32_t module;
	uint32_t first_line, line_count; // At least one line: the innermost first, the real function last.
	uint32_t problem;                // Why names or lines are missing here, and the remedy; or 0.
	enum problem_kind problem_kind;
};

// Stacks form a tree, and a sample names its leaf. A node's caller always has a lower number.
struct node_row {
	uint32_t caller; // 0 for the outermost frame.
	uint32_t location;
	uint32_t mapping : 31;
	uint32_t is_return_address : 1; // The chain held the address after the location's.
};

struct tables {
	struct intern strings;
	ARRAY(struct module_row) modules;
	ARRAY(struct mapping_row) mappings;
	ARRAY(struct line_row) lines;
	ARRAY(struct location_row) locations;
	ARRAY(struct node_row) nodes;
	uint32_t forgotten_lines, forgotten_locations; // See tables_forget_locations.
};

// The number of rows in each table at some moment.
struct tables_mark {
	uint32_t strings, modules, mappings, lines, locations, nodes;
};

void tables_init(struct tables *tables);
void tables_deinit(struct tables *tables);
struct tables_mark tables_mark(const struct tables *tables);

// Appends a DEFINITIONS record with the rows between two marks, or nothing if there are none.
// Each location's lines must directly follow those of the location before it.
void tables_encode(const struct tables *tables, const struct tables_mark *from, const struct tables_mark *to,
		   struct buffer *out);

// Empties the arrays of locations and lines, for a writer that has encoded them all and will not read them
// again. Their numbers stay taken, so from then on a row's number is not its index.
void tables_forget_locations(struct tables *tables);

// Adds the rows of a DEFINITIONS record. Every number in them is checked, so users can index freely.
bool tables_decode(struct tables *tables, const uint8_t *record, size_t size, struct error *err);

static inline const char *tables_text(const struct tables *tables, uint32_t string)
{
	return intern_at(&tables->strings, string);
}

// The address that the sample's chain held for this node.
static inline uint64_t tables_chain_address(const struct tables *tables, const struct node_row *node)
{
	const struct mapping_row *mapping = &tables->mappings.items[node->mapping];
	uint64_t file_offset = tables->locations.items[node->location].file_offset;
	return mapping->start + (file_offset - mapping->file_offset) + node->is_return_address;
}
