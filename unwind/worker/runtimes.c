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

// Steps as if the stack pointer were this one, but only to a direct call of the frame's function.
static bool step_from(struct walk *walk, uint64_t sp, struct rule rule, struct module_address where,
		      struct register_state *frame)
{
	struct register_state moved = *frame;
	moved.registers[walk->dump.arch->sp] = sp;
	if (!step_if_linked(walk, rule, where, LINK_DIRECT, &moved))
		return false;
	*frame = moved;
	return true;
}

// BPF copies a goroutine's stack from where the goroutine left it.
static bool step_to_goroutine(struct walk *walk, struct rule rule, struct module_address where,
			      struct register_state *frame)
{
	const struct dump *dump = &walk->dump;
	for (const struct stack_range *range = dump->others; range < dump->others + dump->other_count;
	     range++)
		if ((range == dump->others || range->address != range[-1].address + range[-1].size) &&
		    step_from(walk, range->address, rule, where, frame))
			return true;
	return false;
}

// The function may not have switched yet, or have found itself on the system stack already. In the second
// case it may have aligned the stack pointer, and only its frame pointer still leads to its caller. So it is
// too in those that call the vDSO, on whichever stack the caller is.
bool step_over_stack_switch(struct walk *walk, struct rule rule, struct module_address where,
			    struct register_state *frame)
{
	const struct architecture *arch = walk->dump.arch;
	const struct rule by_fp = { RULE_FROM_FP, .cfa_offset = 16, .return_offset = -8, .fp_offset = -16 };
	rule.kind = RULE_FROM_SP;
	return step_if_linked(walk, rule, where, LINK_DIRECT, frame) ||
	       (arch == &architecture_x86_64 &&
		step_from(walk, frame->registers[arch->fp], by_fp, where, frame)) ||
	       step_to_goroutine(walk, rule, where, frame);
}
