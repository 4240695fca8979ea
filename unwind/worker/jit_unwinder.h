// Steps over generated code by the unwinding records of jitdumps. A file is read when a walk first needs it,
// and again when it has grown. A step depends on the files and the sample alone, never on earlier steps.
#pragma once

#include "common/base/table.h"
#include "unwind/job.h"
#include "unwind/worker/frame.h"

// All zeros is an empty one.
struct jit_unwinder {
	struct table dumps; // By module.
};

void jit_unwinder_deinit(struct jit_unwinder *unwinder);

// Takes over the descriptor.
void jit_unwinder_add(struct jit_unwinder *unwinder, uint32_t module, int fd);

// Turns the frame into its caller's, with every register that the record restores if `is_careful`.
// Gives STEP_FAILED for code that has no record.
enum step_result jit_unwinder_step(struct jit_unwinder *unwinder, const struct job_jitdumps *jitdumps,
				   const struct dump *dump, bool is_careful, struct register_state *frame);
