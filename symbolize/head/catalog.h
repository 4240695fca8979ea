// The tables of the symbolized stream (common/profile/tables.h), with the indexes that keep their rows
// distinct. Rows are numbered as records arrive. Names come later, from workers, and are filled in by
// catalog_define in the order of the rows, so that no number depends on timing.
#pragma once

#include "common/base/table.h"
#include "common/profile/tables.h"
#include "symbolize/head/lookups.h"

struct catalog {
	struct tables tables;
	uint64_t generation;             // Counts restarts: rows of another generation mean nothing.
	struct intern modules, mappings; // A key's number is its row minus one.
	ARRAY(struct table) locations;   // For each module row, from file offset to row.
	struct table branches;           // By path hash, the nodes that do not directly follow their caller.
	struct tables_mark defined;      // The rows that have been sent.
	size_t name_bytes;               // Memory for the strings and lines among those.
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
// The hash is of the frames from the root down to the node. Unlike the caller's number, it is known for a
// whole stack in advance, for prefetching. A collision only costs a repeated row.
uint32_t catalog_node(struct catalog *catalog, struct node_row node, uint64_t path_hash);
// A location that `is_new` must be followed by one question or answer in the open segment's lookups.
uint32_t catalog_location(struct catalog *catalog, uint32_t module_row, uint64_t file_offset, bool *is_new);

static inline void catalog_prefetch(const struct catalog *catalog, uint32_t module_row, uint64_t file_offset,
				    uint64_t path_hash)
{
	table_prefetch(&catalog->branches, path_hash);
	table_prefetch(&catalog->locations.items[module_row], file_offset);
}

// Names the rows up to the mark and appends their DEFINITIONS record.
void catalog_define(struct catalog *catalog, struct tables_mark until, struct lookups *lookups,
		    struct buffer *out);
