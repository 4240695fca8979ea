// The reading end of a copy ring (capture/bpf/layout.h). It finds the copy that belongs to a sample.
#pragma once

#include "capture/bpf/code_table.h"
#include "common/model/sample.h"

struct copy_reader {
	struct copy_ring *ring;          // NULL for a ring whose samples have no copies.
	const struct copy_block *blocks; // The ring's first.
	uint64_t next;                   // The position of the first copy that has not been read.
};

// An interpreted frame, or with no code an anchor (common/model/interpreted.h).
struct copied_frame {
	struct code_name *code;
	uint64_t line_or_address;
};

// What a sample is known by.
struct copy_key {
	uint64_t position; // In perf's ring.
	uint64_t sp, ip;
	uint32_t tid;
};

// All zeros is an empty one, and one can be filled many times.
struct stack_copy {
	struct copy_header header;
	ARRAY(struct stack_range) pages; // Each at most a page. They point into the ring.
	ARRAY(struct copied_frame) frames;
	struct raw_code code; // A description that is being read.
};

void stack_copy_deinit(struct stack_copy *copy);

// Fills a copy whose header is set from pieces that lie one after the other, into which its pages then point.
void stack_copy_from_pieces(struct stack_copy *copy, const struct buffer *pieces, struct code_table *codes);

// Reads the copies up to the sample's own, and returns false if it has none. The pages last until the next
// call. Descriptions of code go into the table, also from copies whose samples never came.
bool copy_reader_find(struct copy_reader *reader, const struct copy_key *key, struct code_table *codes,
		      struct stack_copy *out);

// Gives back the room of all copies but the one that a sample at `position` or later could still want.
void copy_reader_pass(struct copy_reader *reader, uint64_t position, struct code_table *codes,
		      struct stack_copy *scratch);
