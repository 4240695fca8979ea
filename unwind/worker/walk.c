#include "unwind/worker/walk.h"

#include "unwind/worker/guess.h"
#include "unwind/worker/libunwind_step.h"
#include "unwind/worker/runtimes.h"
#include "unwind/worker/vector_length.h"

// Returns true if the frame is now its caller's, else sets `end`.
static bool recover_from(struct walk *walk, enum step_result status, struct module_address where,
			 struct register_state *frame, enum stack_end *end)
{
	if (status == STEP_NEEDS_VECTOR_LENGTH)
		return guess_vector_length(walk, where, frame, end);
	*end = status == STEP_AT_ROOT     ? END_ROOT
	       : status == STEP_PAST_DUMP ? END_DUMP_EXHAUSTED
					  : END_BAD_FRAME;
	if (status == STEP_NEEDS_REGISTER && !walk->is_careful) {
		walk->needs_care = true;
		return false;
	}
	return *end == END_BAD_FRAME && guess_caller(walk, where, frame, end);
}

static enum step_result step_with_care(struct walk *walk, struct module_address where,
				       struct register_state *frame)
{
	struct register_state callee = *frame;
	enum step_result status =
		walk->libunwind ? libunwind_step(walk->libunwind, walk->cache, where, &walk->dump, frame)
				: rule_cache_step_by_row(walk->cache, where, &walk->dump, frame);
	// Assembly may have CFI that leaves out its pushes, as the string functions of i386 glibc do.
	if (status == STEP_OK && !space_mapping_at(&walk->space, frame->registers[walk->dump.arch->pc] - 1) &&
	    guess_caller_by_code(walk, where, &callee))
		*frame = callee;
	return status;
}

static bool is_new_thread(struct rule rule, const struct register_state *frame)
{
	enum { RESULT_REGISTER = 0 }; // On every architecture.
	return rule.kind == RULE_CLONE_RETURN && frame_knows(frame, RESULT_REGISTER) &&
	       !frame->registers[RESULT_REGISTER];
}

// Every step but the commonest. Returns true if the frame is now its caller's, else sets `end`.
static bool step_slowly(struct walk *walk, struct rule rule, struct module_address where,
			struct register_state *frame, enum stack_end *end)
{
	enum step_result status;
	switch (rule.kind) {
	case RULE_ROOT:
		*end = END_ROOT;
		return false;
	case RULE_NO_MODULE:
		*end = END_NO_MODULE;
		return false;
	case RULE_KILLS_WORKERS:
		*end = END_WORKER_FAILED;
		return false;
	case RULE_CLONE_RETURN:
	case RULE_NO_CFI:
		*end = is_new_thread(rule, frame) ? END_ROOT : END_NO_UNWIND_INFO;
		return *end != END_ROOT && guess_caller(walk, where, frame, end);
	case RULE_JIT:
		return step_over_generated_code(walk, where, frame, end);
	case RULE_STACK_SWITCH:
		*end = END_ROOT;
		return step_over_stack_switch(walk, rule, where, frame);
	case RULE_SIGNAL_RETURN:
		status = rule_step_signal(rule, &walk->dump, frame);
		*end = status == STEP_PAST_DUMP ? END_DUMP_EXHAUSTED : END_BAD_FRAME;
		return status == STEP_OK;
	default:
		if (walk->is_careful)
			status = step_with_care(walk, where, frame);
		else if (rule.kind == RULE_GENERAL)
			status = rule_cache_step_by_row(walk->cache, where, &walk->dump, frame);
		else
			status = rule_step(rule, &walk->dump, frame);
		return status == STEP_OK || recover_from(walk, status, where, frame, end);
	}
}

// In a trial, a return address that cannot have led to the frame before it gives stale frames away.
static bool is_stale(struct walk *walk, const struct register_state *frame, struct rule rule,
		     struct module_address callee)
{
	return frame->registers[walk->dump.arch->sp] < walk->checks_calls_below && frame->is_return &&
	       !rule.follows_no_call && guess_link(walk, frame, callee) == LINK_NONE;
}

// The dump is not in this core's cache, and each frame's place in it is known only from the last, so the
// misses would come one at a time. Returns how far it has been asked for.
static size_t prefetch_stack(const struct dump *dump, size_t done, uint64_t sp)
{
	enum { CACHE_LINE = 64, LEAD = 1536 };
	size_t wanted = MIN(sp - dump->start + LEAD, dump->size);
	for (; done < wanted; done += CACHE_LINE)
		prefetch(dump->bytes + done);
	return done;
}

static struct rule_by_sp *rule_by_sp_at(const struct walk *walk, uint64_t sp)
{
	return &walk->cache->rules_by_sp[sp / 16 % RULES_BY_SP];
}

// The outer part of a stack is mostly that of an earlier one. Finding a rule by the stack pointer, and only
// checking the return address, lets the processor run ahead instead of waiting for each address in turn.
static void follow_rules_by_sp(struct walk *walk, const struct dump *dump, struct register_state *frame)
{
	size_t depth = walk->depth;
	for (; depth < walk->most; depth++) {
		const struct rule_by_sp *known = rule_by_sp_at(walk, frame->registers[dump->arch->sp]);
		if (known->pc != frame->registers[dump->arch->pc] ||
		    known->space_version != walk->space.version ||
		    rule_step(known->rule, dump, frame) != STEP_OK)
			break;
		walk->addresses[depth] = known->pc - 1;
	}
	walk->depth = depth;
}

// An exec replaces the address space well before the kernel tells of it, and leaves the old registers
// meanwhile.
static bool has_exec_taken_stack(struct walk *walk, const struct register_state *frame)
{
	struct module_address where;
	uint64_t pc;
	if (walk->dump.size || frame->is_return ||
	    !walk_locate(walk, frame->registers[walk->dump.arch->pc], false, &where))
		return false;
	const struct unwind_module *image = rule_cache_enter(walk->cache, where, &pc);
	bool is_in_exec = image && is_in_exec_call(image, pc);
	rule_cache_leave();
	return is_in_exec;
}

enum stack_end walk_from(struct walk *walk, struct register_state *frame)
{
	if (has_exec_taken_stack(walk, frame))
		return END_NO_USER_STACK;
	const size_t first = walk->depth;
	struct module_address where = { 0 };
	const struct dump dump = walk->dump; // A copy that no store can alias.
	const bool uses_rules_by_sp =
		walk->space.version && !walk->checks_calls_below && !walk->stack_pointers;
	for (size_t prefetched = 0;;) {
		prefetched = prefetch_stack(&dump, prefetched, frame->registers[dump.arch->sp]);
		uint64_t pc = frame->registers[walk->dump.arch->pc];
		if (walk->depth == walk->most)
			return END_DEPTH_LIMIT;
		if (walk->stack_pointers)
			walk->stack_pointers[walk->depth] = frame->registers[dump.arch->sp];
		const struct module_address callee = where;
		struct rule rule = { .kind = RULE_NO_MODULE };
		if (walk_locate(walk, pc, frame->is_return, &where))
			rule = rule_cache_rule(walk->cache, where);
		else if (frame->is_return)
			walk->needs_care = true;
		if (!pc && frame->is_return)
			return END_BAD_FRAME;
		if (walk->checks_calls_below && walk->depth > first && is_stale(walk, frame, rule, callee))
			return END_BAD_FRAME;
		walk->addresses[walk->depth++] = pc - (frame->is_return && !rule.names_itself);

		bool is_plain = rule.kind <= RULE_FROM_FP && !walk->is_careful;
		if (is_plain && uses_rules_by_sp && frame->is_return && !rule.names_itself)
			*rule_by_sp_at(walk, frame->registers[dump.arch->sp]) =
				(struct rule_by_sp){ pc, walk->space.version, rule };
		if (is_plain && rule_step(rule, &dump, frame) == STEP_OK) {
			if (uses_rules_by_sp)
				follow_rules_by_sp(walk, &dump, frame);
			continue;
		}
		enum stack_end end;
		if (!step_slowly(walk, rule, where, frame, &end))
			return end;
	}
}
