#include "unwind/worker/runtimes.h"

#include "unwind/worker/guess.h"

// Takes the step only if it leads to a call that can have made the frame.
static bool step_if_linked(struct walk *walk, struct rule rule, struct module_address where,
			   enum call_link at_least, struct register_state *frame)
{
	struct register_state caller = *frame;
	if (rule_step(rule, &walk->dump, &caller) != STEP_OK || guess_link(walk, &caller, where) < at_least)
		return false;
	*frame = caller;
	return true;
}

static bool has_called_python_evaluator(struct walk *walk)
{
	struct module_address callee;
	uint64_t address;
	if (walk->depth < 2 || !walk_locate(walk, walk->addresses[walk->depth - 2], false, &callee))
		return false;
	struct unwind_module *image = rule_cache_enter(walk->cache, callee, &address);
	bool is_evaluator = image && image_is_python_evaluator(image, address);
	rule_cache_leave();
	return is_evaluator;
}

// With -X perf, CPython enters its evaluator through a trampoline for each Python function. On x86-64 that
// has a frame of one word, and in 3.12 and early 3.13 no frame pointer, so going by that would skip its
// caller.
static bool step_over_python_trampoline(struct walk *walk, struct module_address where,
					struct register_state *frame)
{
	const struct architecture *arch = walk->dump.arch;
	bool has_frame_record =
		frame_knows(frame, arch->fp) && frame->registers[arch->fp] == frame->registers[arch->sp];
	if (arch != &architecture_x86_64 || !frame->is_return || has_frame_record ||
	    !has_called_python_evaluator(walk) ||
	    !step_if_linked(walk, (struct rule){ RULE_FROM_SP, .cfa_offset = 16, .return_offset = -8 }, where,
			    LINK_POSSIBLE, frame))
		return false;
	walk->is_guessed = true;
	return true;
}

bool step_over_generated_code(struct walk *walk, struct module_address where, struct register_state *frame,
			      enum stack_end *end)
{
	struct register_state caller = *frame;
	enum step_result status = walk->jitdumps ? jit_unwinder_step(walk->jit, walk->jitdumps, &walk->dump,
								     walk->is_careful, &caller)
						 : STEP_FAILED;
	// A record is checked like a guess, since it may be that of other code if the file's clock is
	// unknown.
	if (status == STEP_OK && (!caller.is_return || guess_link(walk, &caller, where) != LINK_NONE)) {
		*frame = caller;
		return true;
	}
	*end = status == STEP_AT_ROOT     ? END_ROOT
	       : status == STEP_PAST_DUMP ? END_DUMP_EXHAUSTED
					  : END_NO_UNWIND_INFO;
	walk->needs_care |= status == STEP_NEEDS_REGISTER;
	return *end == END_NO_UNWIND_INFO &&
	       (step_over_python_trampoline(walk, where, frame) || guess_jit_caller(walk, where, frame, end));
}

// The function may not have switched yet, or have found itself on the system stack already. In the second
// case it may have aligned the stack pointer, and only its frame pointer, close by, still leads to its
// caller.
bool step_over_stack_switch(struct walk *walk, struct rule rule, struct module_address where,
			    struct register_state *frame)
{
	enum { LARGEST_ALIGNED_FRAME = 256 };
	const struct architecture *arch = walk->dump.arch;
	rule.kind = RULE_FROM_SP;
	if (step_if_linked(walk, rule, where, LINK_DIRECT, frame))
		return true;
	const struct rule by_fp = { RULE_FROM_FP, .cfa_offset = 16, .return_offset = -8, .fp_offset = -16 };
	return arch == &architecture_x86_64 &&
	       frame->registers[arch->fp] - frame->registers[arch->sp] < LARGEST_ALIGNED_FRAME &&
	       step_if_linked(walk, by_fp, where, LINK_DIRECT, frame);
}
