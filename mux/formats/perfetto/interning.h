// Defines callstacks, frames, mappings and strings in a sequence, each before its first use there.
// An inlined call is a frame of its own, at the address of the function that holds it.
#pragma once

#include "common/profile/call_tree.h"
#include "mux/formats/perfetto/trace.h"

enum sequence_flag { SEQUENCE_STATE_CLEARED = 1, SEQUENCE_NEEDS_STATE = 2 };

// All zeros but for the id is a new one.
struct packet_sequence {
	uint32_t id;
	struct table
		defined; // By kind and number in the tree. Empty it when the sequence's state is cleared.
};

// Returns the iid of the stack that ends at a node other than the root.
uint64_t intern_callstack(struct trace *trace, struct packet_sequence *sequence, struct call_tree *tree,
			  uint32_t node);
