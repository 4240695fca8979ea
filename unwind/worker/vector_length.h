// A frame that holds SVE vectors is sized in multiples of the vector length, which its CFI reads from the
// register VG. The kernel samples that register only for hardware events, and only since Linux 6.1. Otherwise
// it has to be worked out: there are five lengths, and a wrong one does not lead to a return address.
#pragma once

#include "unwind/worker/walk.h"

// For a step that needed the length. Returns true if it has turned the frame into its caller's, else sets
// `end`.
bool guess_vector_length(struct walk *walk, struct module_address where, struct register_state *frame,
			 enum stack_end *end);
