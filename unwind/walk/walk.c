#include "unwind/walk/walk.h"

#include "unwind/walk/libunwind_step.h"

static enum step step_by_cfi(struct walk *walk, struct place place, struct rule rule, struct frame *frame)
{
	if (walk->libunwind)
		return libunwind_step(walk->libunwind, walk->atlas, place, &walk->dump, frame);
	if (rule.kind == RULE_GENERAL || walk->keeps_all_registers)
		return atlas_step_by_row(walk->atlas, place, &walk->dump, frame);
	return rule_step(rule, &walk->dump, frame);
}

enum stack_end walk_from(struct walk *walk, struct frame *frame)
{
	for (;;) {
		uint64_t pc = frame->registers[walk->dump.arch->pc];
		if (!pc && frame->is_return)
			return END_BAD_FRAME;
		if (walk->depth == walk->most)
			return END_DEPTH_LIMIT;
		struct place place;
		struct rule rule = { .kind = RULE_NO_MODULE };
		if (walk_locate(walk, pc, frame->is_return, &place))
			rule = atlas_rule(walk->atlas, place);
		walk->addresses[walk->depth++] = pc - (frame->is_return && !rule.follows_no_call);

		enum step status;
		if (rule.kind <= RULE_GENERAL)
			status = step_by_cfi(walk, place, rule, frame);
		else if (rule.kind == RULE_SIGNAL_RETURN)
			status = rule_step_signal(rule, &walk->dump, frame);
		else
			return rule.kind == RULE_ROOT            ? END_ROOT
			       : rule.kind == RULE_NO_MODULE     ? END_NO_MODULE
			       : rule.kind == RULE_KILLS_WORKERS ? END_WORKER_FAILED
								 : END_NO_UNWIND_INFO;
		walk->missed_register |= status == STEP_NEEDS_REGISTER;
		if (status != STEP_OK)
			return status == STEP_AT_ROOT     ? END_ROOT
			       : status == STEP_PAST_DUMP ? END_DUMP_EXHAUSTED
							  : END_BAD_FRAME;
	}
}
