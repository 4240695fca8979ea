// Says which generated code was at an address at any time. It holds numbers only: names, lines and unwinding
// tables stay in the log that a JIT wrote, and an entry says where. Newer code covers older.
#pragma once

#include "common/base/array.h"
#include "common/base/table.h"

enum code_change { CODE_LOADED, CODE_MOVED, CODE_REMOVED };

struct code_entry {
	uint32_t change; // enum code_change
	uint32_t writer; // 0, or the pid of a forked process that goes on writing to its parent's log.
	uint64_t time;   // On the log's clock; 0 if it has none.
	uint64_t start, size;
	union {
		uint64_t record;     // The offset in the log of what names the code.
		uint64_t moved_from; // For CODE_MOVED, its old start.
	};
	uint64_t lines, unwinding; // The offsets of those records; 0 if there are none.
	// Set by the index: where the code would be if all entries lay end to end. This tells new code from
	// old code at the same address.
	uint64_t position;
};

typedef ARRAY(struct code_entry) code_list;

// What one entry costs in memory, for those who set limits.
enum { CODE_INDEX_BYTES_PER_ENTRY = 256 };

// All zeros is an empty one.
struct code_index {
	code_list entries;     // In the order of their adding.
	struct table buckets;  // By size class and start.
	uint64_t size_classes; // A bit for each that is in use.
	uint64_t next_position;
	uint64_t compacted_at;
};

void code_index_deinit(struct code_index *index);

// Forgets all code. Later entries still get new positions.
void code_index_clear(struct code_index *index);

// The entry is untrusted, and one that makes no sense is ignored. Time never goes back: an entry that is
// stamped earlier than the one before it takes that one's time.
void code_index_add(struct code_index *index, struct code_entry entry);

struct code_found {
	// NULL if no code was there. It lasts until the index is next changed.
	const struct code_entry *entry;
	bool is_reused; // Other code was at the address before it.
};

struct code_found code_index_find(const struct code_index *index, uint64_t address, uint32_t writer,
				  uint64_t time);

// Forgets the code that has been overwritten by this time. Earlier times then find only what is left.
void code_index_compact(struct code_index *index, uint64_t time);
