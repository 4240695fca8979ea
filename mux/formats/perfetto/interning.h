// Defines callstacks, frames, mappings and strings in a sequence, each before its first use there. Their iids
// come from their rows in the stream's tables, so nothing is copied, and each costs one bit of memory.
// An inlined call is a frame of its own, at the address of the function that holds it.
#pragma once

#include "mux/formats/perfetto/trace.h"

enum sequence_flag { SEQUENCE_STATE_CLEARED = 1, SEQUENCE_NEEDS_STATE = 2 };

// All zeros but for the id is a new one.
struct packet_sequence {
	uint32_t id;
	struct table defined; // Bits, 64 to an entry, by kind and number.
	struct intern path_parts;
};

// Forgets what has been defined. Call it when the stream's tables restart, and at the end.
void packet_sequence_clear(struct packet_sequence *sequence);

// Returns the iid of the stack.
uint64_t intern_callstack(struct trace *trace, struct packet_sequence *sequence, const struct stack *stack);
