// Says which functions a file's .eh_frame describes, which libdw knows and does not tell. It uses the table
// in .eh_frame_hdr, so it needs no section headers, and builds one where that is missing.
#pragma once

#include "common/base/cursor.h"
#include "common/elf/elf_file.h"

// A common information entry: what many functions' entries share.
struct cie {
	uint64_t code_alignment, return_column;
	int64_t data_alignment;
	bool is_plain; // Its augmentation is the usual one, and marks no signal frame.
	struct cursor instructions;
};

// A frame description entry.
struct fde {
	uint64_t start, end; // The code that it covers.
	uint64_t address;    // Of the entry itself.
	struct cie cie;
	struct cursor instructions; // They can be trusted to start here only if the CIE is plain.
};

// All zeros is an empty index. It borrows from the file.
struct fde_index {
	const struct elf_file *file;
	uint64_t base;        // The table's numbers are relative to this address.
	const uint8_t *table; // Pairs of int32: a function's start and its entry's address. Sorted.
	size_t count;
	void *built_table;
};

void fde_index_init(struct fde_index *index, const struct elf_file *file);
void fde_index_deinit(struct fde_index *index);

bool fde_index_find(const struct fde_index *index, uint64_t address, struct fde *out);

// Where the first function after the address starts; UINT64_MAX if there is none.
uint64_t fde_index_next_start(const struct fde_index *index, uint64_t address);
