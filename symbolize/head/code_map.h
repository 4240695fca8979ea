// Names for code that is made at run time, by a JIT or in the kernel. Newer code covers older.
#pragma once

#include "symbolize/worker/resolver.h"

struct code_line {
	uint64_t offset; // Where in the code this line begins.
	const char *file;
	uint32_t line;
};

struct code {
	uint64_t start, size;
	const char *name;
	const struct code_line *lines; // By offset.
	size_t line_count;

	// For the user of the map to fill in; zero in new code.
	uint64_t file_offset, generation;
	uint32_t mapping_row;
};

// What is known of an address in such code. Borrowed until its source is next called.
struct code_match {
	struct code *code; // NULL if the address has no name.
	const struct module *module;
	const char *problem; // Or NULL.
};

// All zeros is an empty map.
struct code_map {
	void *root;
	size_t bytes, max_bytes; // A limit of 0 stands for 64 MB.
	bool was_overwritten;    // Some address has had two names.
};

void code_map_deinit(struct code_map *map);

// Copies the code and its strings; an empty or absurd range, or an empty name, is ignored.
// Returns false if the map has reached its limit in memory.
bool code_map_add(struct code_map *map, const struct code *code);
void code_map_remove(struct code_map *map, uint64_t start, uint64_t size);

// The code lasts until the map is next changed.
struct code *code_map_find(const struct code_map *map, uint64_t address);

struct resolved_line code_line_at(const struct code *code, uint64_t offset);
