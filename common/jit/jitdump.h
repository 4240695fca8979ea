// The records of a jitdump, as the kernel's tools/perf/Documentation/jitdump-specification.txt describes
// them. Only workers call these. What is returned borrows from the file's window.
#pragma once

#include "common/jit/log_file.h"

log_entry_reader jitdump_read_entry;

struct jitdump_load {
	// Where the code was loaded, which is where its lines and unwinding table expect it.
	uint64_t start, size;
	const char *name;
};

// Each takes an offset from a code_entry. This one fails if the file no longer has a load there.
bool jitdump_load_at(struct log_file *file, uint64_t offset, struct jitdump_load *out);

// Finds the source line of an address in the code. Fails if it has none.
bool jitdump_line_at(struct log_file *file, uint64_t offset, uint64_t address, const char **path,
		     uint32_t *line);

// Returns the .eh_frame of an unwinding record, which is meant to lie at the first multiple of 8 bytes after
// its code.
struct cursor jitdump_eh_frame_at(struct log_file *file, uint64_t offset);
