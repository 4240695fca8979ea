// Reads a file in which a JIT logs its code: a jitdump or a perf map. Only workers do, since its bytes are
// untrusted. The file may be growing, may end in mid-entry, and may be written afresh at any time. So it is
// read in steps, and all that one step leaves for the next is a plain struct that any worker can be given.
#pragma once

#include "common/base/buffer.h"
#include "common/base/cursor.h"
#include "common/jit/code_index.h"

// Set `fd`, which stays the caller's; the rest starts as zeros.
struct log_file {
	int fd;
	struct buffer window; // The bytes last read. It must not be kept from one step to the next.
	uint64_t window_start;
};

void log_file_deinit(struct log_file *file);

// Returns the bytes from an offset on: at least `size` unless the file ends sooner. They last until the next
// call.
struct cursor log_file_at(struct log_file *file, uint64_t offset, size_t size);

// What tells a jitdump's clock (see jit_clocks.h).
struct jitdump_stamps {
	uint64_t header, first_record;
	uint64_t are_cpu_cycles; // The header's flag: they count the processor's cycles.
};

// All zeros is the start of a file.
struct log_position {
	uint64_t offset;
	uint64_t tail_hash; // Of the bytes just before the offset, by which a rewritten file is noticed.

	// The rest is for jitdumps.
	struct jitdump_stamps stamps;
	uint64_t first_writer;         // The pid in the first load, whose entries have the writer 0.
	uint64_t lines, lines_address; // The latest record of lines, and the code that is to have them.
	uint64_t unwinding;            // The record for the next load, or 0.
};

enum log_status {
	LOG_FILE_AT_END,
	LOG_FILE_UNFLUSHED, // It ends in mid-entry, so its writer holds the rest in a buffer.
	LOG_FILE_HAS_MORE,
	LOG_FILE_REWRITTEN, // All that was read is void, and the position is at the start again.
	LOG_FILE_DAMAGED,   // Nothing can be read beyond the position.
	LOG_STATUS_COUNT,
};

// Consumes one entry of some format and appends what it says of code, if anything.
typedef enum log_status log_entry_reader(struct log_file *file, struct log_position *position,
					 code_list *out);

enum { LOG_ENTRIES_PER_STEP = 4096 };

// Reads on from the position. The outcome of many steps does not depend on where they were cut.
enum log_status log_file_step(int fd, log_entry_reader *read_entry, struct log_position *position,
			      code_list *out);
