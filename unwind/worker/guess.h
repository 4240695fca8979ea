// Gets past a frame whose CFI is missing or cannot be evaluated. A caller is accepted only if its return
// address follows a call that can lead to the frame, and the weaker the evidence, the more else must hold.
#pragma once

#include "unwind/worker/walk.h"

// Each returns true if it has turned the frame into its caller's. Otherwise the walk is over and `end` says
// how: it is left alone if no caller was found, and is END_ROOT if checking one completed the walk.
bool guess_caller(struct walk *walk, struct module_address where, struct register_state *frame,
		  enum stack_end *end);
bool guess_jit_caller(struct walk *walk, struct module_address where, struct register_state *frame,
		      enum stack_end *end);

// Takes only the best evidence, the way out of the frame's own code. Otherwise the frame is unchanged.
bool guess_caller_by_code(struct walk *walk, struct module_address where, struct register_state *frame);

// Whether the frame's return address follows a call that can lead to the callee.
enum call_link guess_link(struct walk *walk, const struct register_state *caller,
			  struct module_address callee);
