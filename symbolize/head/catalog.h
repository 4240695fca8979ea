// The tables of the symbolized stream (common/profile/tables.h), with the indexes that keep their rows
// distinct. Rows are numbered as records arrive. Names come later, from workers, and are filled in by
// catalog_define in the order of the rows, so that no number depends on timing.
#pragma once

#include "common/base/table.h"
#include "common/profile/tables.h"
#include "symbolize/head/lookups.h"

struct unnamed_location {
	uint64_t file_offset;
	uint32_t module;
};

// The rows that were added between two cuts.
struct new_rows {
	struct tables_mark until; // Of modules, mappings and nodes.
	ARRAY(struct unnamed_location) locations;
};

struct catalog {
	struct tables tables;            // Locations and lines are in it only while they are being defined.
	uint64_t generation;             // Counts restarts: rows of another generation mean nothing.
	struct intern modules, mappings; // A key's number is its row minus one.
	ARRAY(struct table) locations;   // For each module row, from file offset to row.
	uint32_t location_count;
	struct table branches; // The nodes that do not directly follow their caller.
	struct new_rows uncut;
	struct tables_mark defined; // The rows that have been sent.
	size_t name_bytes;          // Memory for the strings and lines among those.
	size_t full_bytes;
};

// `full_bytes` is what the tables may take, by an estimate of each row's cost with its index.
void catalog_init(struct catalog *catalog, size_t full_bytes);
void catalog_deinit(struct catalog *catalog);
void catalog_restart(struct catalog *catalog);

// Whether it is time for a restart. `name_bytes` is the field's value at some point fixed by the input.
bool catalog_is_full(const struct catalog *catalog, size_t name_bytes);

// Each returns the row, adding it if need be.
uint32_t catalog_module(struct catalog *catalog, const struct module *module);
uint32_t catalog_mapping(struct catalog *catalog, struct mapping_row mapping);
// A location that `is_new` must be followed by one question or answer in the open segment's lookups.
uint32_t catalog_location(struct catalog *catalog, uint32_t module_row, uint64_t file_offset, bool *is_new);

// These two are for catalog_node.
uint32_t catalog_branch(struct catalog *catalog, struct node_row node);
static inline uint64_t catalog_branch_key(struct node_row node)
{
	return key_pair(node.caller, node.location) ^
	       hash_u64(key_pair(node.mapping, node.is_return_address));
}

// Most nodes are added straight after their caller, in the unshared part of a stack. They are found by
// that position, which keeps them out of the hash table.
static inline uint32_t catalog_node(struct catalog *catalog, struct node_row node)
{
	const uint32_t row = node.caller + 1;
	if (row == catalog->tables.nodes.count) {
		ARRAY_PUSH(&catalog->tables.nodes, node);
		return row;
	}
	table_prefetch(&catalog->branches, catalog_branch_key(node)); // The two cache misses overlap.
	const struct node_row *next = &catalog->tables.nodes.items[row];
	bool is_next = next->location == node.location && next->caller == node.caller &&
		       next->mapping == node.mapping && next->is_return_address == node.is_return_address;
	return is_next ? row : catalog_branch(catalog, node);
}

static inline void catalog_prefetch(const struct catalog *catalog, uint32_t module_row, uint64_t file_offset)
{
	table_prefetch(&catalog->locations.items[module_row], file_offset);
}

// Hands over the rows that were added since the last cut.
struct new_rows catalog_cut(struct catalog *catalog);

// Names the rows of the oldest cut, appends their DEFINITIONS record, and frees their list.
void catalog_define(struct catalog *catalog, struct new_rows *rows, struct lookups *lookups,
		    struct buffer *out);
