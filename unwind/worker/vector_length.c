#include "unwind/worker/vector_length.h"

#include "unwind/worker/guess.h"

enum { SHORTEST_VECTOR = 2, LONGEST_VECTOR = 32 }; // In the register's unit, 8 bytes.

// The frame's own return address may lie at a fixed place, or in the link register, and so be right whatever
// the length. The next two do not. Returns END_ROOT if they follow calls that lead here, as far as there are
// any.
static enum stack_end check_callers(const struct walk *walk, struct register_state caller)
{
	uint64_t addresses[3];
	struct walk trial = *walk;
	trial.addresses = addresses;
	trial.depth = 0;
	trial.most = COUNT_OF(addresses);
	trial.checks_calls_below = UINT64_MAX;
	trial.is_guessed = false;
	enum stack_end end = walk_from(&trial, &caller);
	bool is_proven = end == END_ROOT || end == END_DEPTH_LIMIT ||
			 (trial.depth > 1 && end != END_BAD_FRAME && !trial.is_guessed);
	return is_proven ? END_ROOT : end;
}

// The length is not kept for the frames above. If the caller has a frame pointer, every length passes.
bool guess_vector_length(struct walk *walk, struct module_address where, struct register_state *frame,
			 enum stack_end *end)
{
	*end = END_BAD_FRAME;
	// The shortest goes first, because a frame that is taken for too large could swallow its callers.
	for (uint64_t length = SHORTEST_VECTOR; length <= LONGEST_VECTOR && *end == END_BAD_FRAME;
	     length *= 2) {
		struct register_state caller = *frame;
		walk->dump.vector_length = length;
		enum step_result status = rule_cache_step_by_row(walk->cache, where, &walk->dump, &caller);
		enum stack_end outcome = status == STEP_PAST_DUMP ? END_DUMP_EXHAUSTED : END_BAD_FRAME;
		if (status == STEP_OK && guess_link(walk, &caller, where) != LINK_NONE)
			outcome = check_callers(walk, caller);
		walk->dump.vector_length = 0;
		if (outcome == END_ROOT) {
			*frame = caller;
			walk->is_guessed = true;
			return true;
		}
		if (outcome == END_DUMP_EXHAUSTED)
			*end = outcome;
	}
	walk->needs_care = true; // A caller may have needed a register that a quick walk does not keep.
	return false;
}
