// Steps over the frames of language runtimes that no file's CFI describes: generated code, and Go's moves
// between stacks. Each returns true if it has turned the frame into its caller's.
#pragma once

#include "unwind/worker/walk.h"

// Goes by a jitdump's unwinding record, else by guesses. On failure the walk is over, and `end` says how.
bool step_over_generated_code(struct walk *walk, struct module_address where, struct register_state *frame,
			      enum stack_end *end);

// For a RULE_STACK_SWITCH. Fails if the frame's caller is on no stack that was copied.
bool step_over_stack_switch(struct walk *walk, struct rule rule, struct module_address where,
			    struct register_state *frame);
