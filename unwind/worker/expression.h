// Evaluates the DWARF expressions of CFI. The operations are untrusted: any sequence ends within a bounded
// number of steps and reads nothing but the frame and the dump.
#pragma once

#include <elfutils/libdw.h>

#include "unwind/worker/frame.h"

struct expression {
	Dwarf_Op *ops; // As libdw decodes them. Branches go by their `offset`.
	size_t count;
};

// Yields the top of the stack. `cfa` is the value of DW_OP_call_frame_cfa, or NULL while that is being
// worked out.
enum step_result expression_evaluate(struct expression expression, const struct register_state *frame,
				     const struct dump *dump, const uint64_t *cfa, uint64_t *out);
