// The interpreted code that the BPF program has described, by its identity.
//
// Programs can make code without end, so the table is kept in two generations. When the newer is full, the
// older is dropped and the epoch changes, which has the program describe again whatever is still running.
#pragma once

#include "capture/bpf/interpreter.h"
#include "common/base/intern.h"
#include "common/base/table.h"

// What the stream knows of code. Many identities can share one, as in the workers of a pool.
struct code_name {
	uint32_t number;
	bool is_in_stream;
	const char *module, *name, *file;
	const char *problem; // Why a marker stands in place of frames; NULL for real code.
};

struct code_generation {
	struct table by_identity;
	struct intern texts;             // Each is a name, a NUL and a file.
	ARRAY(struct code_name *) names; // Numbered as the texts.
	size_t bytes;
};

// All zeros is an empty table.
struct code_table {
	struct code_generation generations[2]; // The epoch's parity tells the newer.
	uint64_t epoch;
};

void code_table_deinit(struct code_table *codes);

// Starts a new epoch if the table is full. Names found before the call may not be used after it.
void code_table_bound(struct code_table *codes);

void code_table_add(struct code_table *codes, enum interpreter_kind kind, uint64_t identity,
		    const struct raw_code *raw);

// Returns NULL for code that is not to be shown, and a marker for code that was never described. A place
// before the start is that of a frame that has yet to run.
struct code_name *code_table_find(struct code_table *codes, enum interpreter_kind kind, uint64_t identity,
				  int32_t place, uint32_t *line);

// What stands for the frames that are missing for this reason.
struct code_name *code_table_marker(struct code_table *codes, enum interpreter_kind kind,
				    enum frames_end end);
