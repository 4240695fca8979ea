// A queue of records that wait, in order, for a JIT to write the names of its code.
#pragma once

#include "common/perf/abi.h"

struct held_record {
	struct held_record *next;
	uint32_t module; // An MMAP's, which was opened when the record arrived.
	struct record record;
};

// All zeros is an empty one.
struct backlog {
	struct held_record *oldest, *newest;
	size_t bytes;
};

// Copies the record.
void backlog_push(struct backlog *backlog, const struct record *record, uint32_t module);
void backlog_drop_oldest(struct backlog *backlog);
