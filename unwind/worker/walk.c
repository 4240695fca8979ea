#include "unwind/worker/walk.h"

#include "unwind/worker/guess.h"
#include "unwind/worker/libunwind_step.h"

// Returns true if the frame is now its caller's, else sets `end`.
static bool recover_from(struct walk *walk, enum step status, struct place place, struct frame *frame,
			 enum stack_end *end)
{
	*end = status == STEP_AT_ROOT     ? END_ROOT
	       : status == STEP_PAST_DUMP ? END_DUMP_EXHAUSTED
					  : END_BAD_FRAME;
	if (status == STEP_NEEDS_REGISTER && !walk->is_careful) {
		walk->needs_care = true;
		return false;
	}
	return *end == END_BAD_FRAME && guess_caller(walk, place, frame, end);
}

static enum step step_with_care(struct walk *walk, struct place place, struct frame *frame)
{
	struct frame callee = *frame;
	enum step status = walk->libunwind
				   ? libunwind_step(walk->libunwind, walk->atlas, place, &walk->dump, frame)
				   : atlas_step_by_row(walk->atlas, place, &walk->dump, frame);
	// Assembly may have CFI that leaves out its pushes, as the string functions of i386 glibc do.
	if (status == STEP_OK && !space_mapping_at(&walk->space, frame->registers[walk->dump.arch->pc] - 1) &&
	    guess_caller_by_code(walk, place, &callee))
		*frame = callee;
	return status;
}

static bool is_new_thread(struct rule rule, const struct frame *frame)
{
	enum { RESULT_REGISTER = 0 }; // On every architecture.
	return rule.kind == RULE_CLONE_RETURN && frame_knows(frame, RESULT_REGISTER) &&
	       !frame->registers[RESULT_REGISTER];
}

// Every step but the commonest. Returns true if the frame is now its caller's, else sets `end`.
static bool step_slowly(struct walk *walk, struct rule rule, struct place place, struct frame *frame,
			enum stack_end *end)
{
	enum step status;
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
		return *end != END_ROOT && guess_caller(walk, place, frame, end);
	case RULE_JIT:
		*end = END_NO_UNWIND_INFO;
		return guess_jit_caller(walk, place, frame, end);
	case RULE_SIGNAL_RETURN:
		status = rule_step_signal(rule, &walk->dump, frame);
		*end = status == STEP_PAST_DUMP ? END_DUMP_EXHAUSTED : END_BAD_FRAME;
		return status == STEP_OK;
	default:
		if (walk->is_careful)
			status = step_with_care(walk, place, frame);
		else if (rule.kind == RULE_GENERAL)
			status = atlas_step_by_row(walk->atlas, place, &walk->dump, frame);
		else
			status = rule_step(rule, &walk->dump, frame);
		return status == STEP_OK || recover_from(walk, status, place, frame, end);
	}
}

// In a trial, a return address that cannot have led to the frame before it gives stale frames away.
static bool is_stale(struct walk *walk, const struct frame *frame, struct rule rule, struct place callee)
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

static struct footprint *footprint_at(const struct walk *walk, uint64_t sp)
{
	return &walk->atlas->footprints[sp / 16 % FOOTPRINTS];
}

// The outer part of a stack is mostly that of an earlier one. Finding a rule by the stack pointer, and only
// checking the return address, lets the processor run ahead instead of waiting for each address in turn.
static void follow_footprints(struct walk *walk, const struct dump *dump, struct frame *frame)
{
	size_t depth = walk->depth;
	for (; depth < walk->most; depth++) {
		const struct footprint *footprint = footprint_at(walk, frame->registers[dump->arch->sp]);
		if (footprint->pc != frame->registers[dump->arch->pc] ||
		    footprint->space_version != walk->space.version ||
		    rule_step(footprint->rule, dump, frame) != STEP_OK)
			break;
		walk->addresses[depth] = footprint->pc - 1;
	}
	walk->depth = depth;
}

enum stack_end walk_from(struct walk *walk, struct frame *frame)
{
	const size_t first = walk->depth;
	struct place place = { 0 };
	const struct dump dump = walk->dump; // A copy that no store can alias.
	const bool uses_footprints = walk->space.version && !walk->checks_calls_below;
	for (size_t prefetched = 0;;) {
		prefetched = prefetch_stack(&dump, prefetched, frame->registers[dump.arch->sp]);
		uint64_t pc = frame->registers[walk->dump.arch->pc];
		if (walk->depth == walk->most)
			return END_DEPTH_LIMIT;
		const struct place callee = place;
		struct rule rule = { .kind = RULE_NO_MODULE };
		if (walk_locate(walk, pc, frame->is_return, &place))
			rule = atlas_rule(walk->atlas, place);
		else if (frame->is_return)
			walk->needs_care = true;
		if (!pc && frame->is_return)
			return END_BAD_FRAME;
		if (walk->checks_calls_below && walk->depth > first && is_stale(walk, frame, rule, callee))
			return END_BAD_FRAME;
		walk->addresses[walk->depth++] = pc - (frame->is_return && !rule.names_itself);

		bool is_plain = rule.kind <= RULE_FROM_FP && !walk->is_careful;
		if (is_plain && uses_footprints && frame->is_return)
			*footprint_at(walk, frame->registers[dump.arch->sp]) =
				(struct footprint){ pc, walk->space.version, rule };
		if (is_plain && rule_step(rule, &dump, frame) == STEP_OK) {
			if (uses_footprints)
				follow_footprints(walk, &dump, frame);
			continue;
		}
		enum stack_end end;
		if (!step_slowly(walk, rule, place, frame, &end))
			return end;
	}
}
