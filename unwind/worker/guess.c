#include "unwind/worker/guess.h"

enum {
	SCANNED_BYTES = 4096, // OpenSSL's SHA-512 has the largest frame that needs a scan: up to 3.4 KB.
	MOST_PUSHED_REGISTERS = 8,
	MOST_TRIALS = 256, // In one walk. Trials nest, so this bounds both time and recursion.
};

enum call_link guess_link(struct walk *walk, const struct register_state *caller,
			  struct module_address callee)
{
	struct module_address where;
	if (!walk_locate(walk, caller->registers[walk->dump.arch->pc], true, &where))
		return LINK_NONE;
	return rule_cache_link(walk->cache, where, callee);
}

static struct register_state caller_frame(const struct walk *walk, uint64_t return_address, uint64_t sp)
{
	struct register_state caller = { .is_return = true };
	frame_set(&caller, walk->dump.arch->pc, return_address & walk->dump.code_mask);
	frame_set(&caller, walk->dump.arch->sp, sp);
	return caller;
}

// Reads the pair of words that a frame pointer points to: the caller's frame pointer and return address.
static enum step_result read_frame_record(const struct walk *walk, uint64_t fp, uint64_t sp,
					  struct register_state *caller)
{
	const struct architecture *arch = walk->dump.arch;
	if (fp < sp || fp % arch->word_size)
		return STEP_FAILED;
	uint64_t next_fp, return_address;
	enum step_result status = dump_read(&walk->dump, fp, &next_fp);
	if (status == STEP_OK)
		status = dump_read(&walk->dump, fp + arch->word_size, &return_address);
	if (status != STEP_OK)
		return status;
	*caller = caller_frame(walk, return_address, fp + 2 * arch->word_size);
	frame_set(caller, arch->fp, next_fp);
	return STEP_OK;
}

// With a link register, a record may lie anywhere in its frame, and so says little of the caller's stack
// pointer. The caller's own record, and where its CFI puts that, says it exactly.
static void settle_sp(struct walk *walk, struct register_state *caller)
{
	const struct architecture *arch = walk->dump.arch;
	struct module_address where;
	if (!arch->link || !walk_locate(walk, caller->registers[arch->pc], true, &where))
		return;
	struct rule rule = rule_cache_rule(walk->cache, where);
	uint64_t sp = caller->registers[arch->fp] - rule.fp_offset - rule.cfa_offset;
	if (rule.kind == RULE_FROM_SP && rule.fp_offset && sp >= caller->registers[arch->sp])
		caller->registers[arch->sp] = sp;
	else
		walk->inexact_sp = caller->registers[arch->sp];
}

static enum step_result step_by_fp(struct walk *walk, const struct register_state *frame,
				   struct register_state *caller)
{
	const struct architecture *arch = walk->dump.arch;
	if (!frame_knows(frame, arch->fp))
		return STEP_FAILED;
	enum step_result status =
		read_frame_record(walk, frame->registers[arch->fp], frame->registers[arch->sp], caller);
	if (status == STEP_OK)
		settle_sp(walk, caller);
	return status;
}

// Whether the value, as a frame pointer, leads to an address that follows some call.
static bool is_frame_pointer(struct walk *walk, uint64_t value, uint64_t sp)
{
	struct register_state caller;
	struct module_address where;
	return read_frame_record(walk, value, sp, &caller) == STEP_OK &&
	       walk_locate(walk, caller.registers[walk->dump.arch->pc], true, &where) &&
	       rule_cache_follows_call(walk->cache, where);
}

static bool accept_caller(struct walk *walk, struct register_state *frame,
			  const struct register_state *caller)
{
	*frame = *caller;
	walk->is_guessed = true;
	return true;
}

// Walks on from a candidate, checking the calls nearby. The frames stay only if they reach the root.
static enum stack_end try_walk(struct walk *walk, struct register_state candidate, bool may_keep)
{
	if (walk->trials == MOST_TRIALS)
		return END_NO_UNWIND_INFO;
	walk->trials++;
	const struct walk before = *walk;
	// Stale frames can only join the real ones at or above the real return address.
	walk->checks_calls_below = candidate.registers[walk->dump.arch->sp] + SCANNED_BYTES;
	walk->is_guessed = true;
	enum stack_end end = walk_from(walk, &candidate);
	walk->checks_calls_below = before.checks_calls_below;
	if (end != END_ROOT || !may_keep) {
		walk->depth = before.depth;
		walk->is_guessed = before.is_guessed;
	}
	return end;
}

static bool reaches_root(struct walk *walk, const struct register_state *candidate)
{
	return try_walk(walk, *candidate, false) == END_ROOT;
}

// Returns true if the candidate decides how the walk ends. One that runs out of dump or depth is not
// proven, so it adds no frames, but no candidate above it could do better.
static bool settles(struct walk *walk, const struct register_state *candidate, enum stack_end *end)
{
	enum stack_end outcome = try_walk(walk, *candidate, true);
	if (outcome != END_ROOT && outcome != END_DUMP_EXHAUSTED && outcome != END_DEPTH_LIMIT)
		return false;
	*end = outcome;
	return true;
}

// The callee has either left the frame pointer alone, or pushed it among its first few words.
static void choose_fp(struct walk *walk, const struct register_state *callee, struct register_state *caller)
{
	const struct architecture *arch = walk->dump.arch;
	uint64_t sp = caller->registers[arch->sp];
	if (frame_knows(callee, arch->fp)) {
		frame_set(caller, arch->fp, callee->registers[arch->fp]);
		if (is_frame_pointer(walk, callee->registers[arch->fp], sp))
			return;
	}
	for (uint64_t i = 0; i < MOST_PUSHED_REGISTERS; i++) {
		uint64_t slot = sp - (i + 2) * arch->word_size, value;
		if (slot >= callee->registers[arch->sp] && dump_read(&walk->dump, slot, &value) == STEP_OK &&
		    is_frame_pointer(walk, value, sp)) {
			frame_set(caller, arch->fp, value);
			return;
		}
	}
}

struct scan {
	const struct register_state *callee;
	struct module_address where;
	uint64_t start, limit; // The slots that may hold its return address.
};

// Any direct call to the callee, even a stale one, shows where its code starts, and so how much of the stack
// is surely its own frame. That is where most stale return addresses lie.
static uint64_t least_frame_size(struct walk *walk, struct module_address callee, uint64_t sp)
{
	uint64_t size = 0, word;
	struct module_address where;
	for (uint64_t slot = sp;
	     !size && slot < sp + SCANNED_BYTES && dump_read(&walk->dump, slot, &word) == STEP_OK;
	     slot += walk->dump.arch->word_size)
		if (walk_locate(walk, word, true, &where))
			size = rule_cache_least_frame_size(walk->cache, where, callee);
	return size - size % walk->dump.arch->word_size;
}

static struct scan scan_of(struct walk *walk, const struct register_state *callee,
			   struct module_address where)
{
	uint64_t sp = callee->registers[walk->dump.arch->sp];
	if (walk->dump.arch
		    ->link) // The place of a return address then says nothing of the size of its frame.
		return (struct scan){ callee, where, sp, sp };
	return (struct scan){ callee, where, sp + least_frame_size(walk, where, sp), sp + SCANNED_BYTES };
}

static bool candidate_at(struct walk *walk, const struct scan *scan, uint64_t slot, enum call_link at_least,
			 struct register_state *out)
{
	uint64_t word;
	struct module_address where;
	if (slot < scan->start || slot >= scan->limit || dump_read(&walk->dump, slot, &word) != STEP_OK ||
	    !walk_locate(walk, word, true, &where) ||
	    rule_cache_link(walk->cache, where, scan->where) < at_least)
		return false;
	*out = caller_frame(walk, word, slot + walk->dump.arch->word_size);
	choose_fp(walk, scan->callee, out);
	return true;
}

static bool scan_next(struct walk *walk, struct scan *scan, enum call_link at_least,
		      struct register_state *out)
{
	bool is_found = false;
	for (; !is_found && scan->start < scan->limit; scan->start += walk->dump.arch->word_size)
		is_found = candidate_at(walk, scan, scan->start, at_least, out);
	return is_found;
}

static bool has_nearer_rival(struct walk *walk, struct scan scan, uint64_t slot)
{
	scan.limit = slot;
	struct register_state rival;
	while (scan_next(walk, &scan, LINK_DIRECT, &rival))
		if (reaches_root(walk, &rival))
			return true;
	return false;
}

// A function that realigns its stack keeps the old stack pointer, in a register or in its frame. One in the
// frame may be stale, so if a direct call contradicts it, the walk ends there.
static bool scan_for_old_sp(struct walk *walk, struct scan scan, enum stack_end *end)
{
	const struct architecture *arch = walk->dump.arch;
	struct register_state candidate;
	for (unsigned number = 0; number < arch->register_count; number++)
		if (number != arch->sp && frame_knows(scan.callee, number) &&
		    candidate_at(walk, &scan, scan.callee->registers[number], LINK_POSSIBLE, &candidate) &&
		    settles(walk, &candidate, end))
			return true;
	for (uint64_t address = scan.callee->registers[arch->sp], slot; address < scan.limit;
	     address += arch->word_size) {
		if (dump_read(&walk->dump, address, &slot) != STEP_OK || slot <= address ||
		    !candidate_at(walk, &scan, slot, LINK_POSSIBLE, &candidate))
			continue;
		if (has_nearer_rival(walk, scan, slot) ? reaches_root(walk, &candidate)
						       : settles(walk, &candidate, end))
			return true;
	}
	return false;
}

static bool scan_for_direct_call(struct walk *walk, struct scan scan, enum stack_end *end)
{
	struct register_state candidate;
	while (scan_next(walk, &scan, LINK_DIRECT, &candidate))
		if (settles(walk, &candidate, end))
			return true;
	return false;
}

// An indirect call fits any callee, so it is believed only if no other would do.
static void scan_for_indirect_call(struct walk *walk, struct scan scan, enum stack_end *end)
{
	struct register_state candidate, chosen;
	int count = 0;
	while (count < 2 && scan_next(walk, &scan, LINK_POSSIBLE, &candidate)) {
		if (reaches_root(walk, &candidate)) {
			chosen = candidate;
			count++;
		}
	}
	if (count == 1)
		settles(walk, &chosen, end);
}

// For a frame whose code did not show its size.
static bool guess_from_stack(struct walk *walk, struct module_address where, struct register_state *frame,
			     enum stack_end *end)
{
	const struct architecture *arch = walk->dump.arch;
	struct register_state caller;
	enum call_link link =
		step_by_fp(walk, frame, &caller) == STEP_OK ? guess_link(walk, &caller, where) : LINK_NONE;
	if (link == LINK_DIRECT)
		return accept_caller(walk, frame, &caller);
	// The frame pointer may be an ancestor's, so a nearer caller goes first.
	struct scan whole = scan_of(walk, frame, where), nearer = whole;
	if (link == LINK_POSSIBLE)
		nearer.limit = MIN(whole.limit, frame->registers[arch->fp]);
	if (scan_for_old_sp(walk, nearer, end) || scan_for_direct_call(walk, nearer, end))
		return false;
	if (link == LINK_POSSIBLE &&
	    is_frame_pointer(walk, caller.registers[arch->fp], caller.registers[arch->sp]))
		return accept_caller(walk, frame, &caller);
	if (link == LINK_NONE || !settles(walk, &caller, end))
		scan_for_indirect_call(walk, whole, end);
	return false;
}

static enum step_result step_by_way_out(struct walk *walk, struct rule way, struct module_address where,
					struct register_state *frame)
{
	bool is_sp_exact = frame->registers[walk->dump.arch->sp] != walk->inexact_sp;
	if (way.kind != RULE_FROM_FP && !(way.kind == RULE_FROM_SP && is_sp_exact))
		return STEP_FAILED;
	enum step_result status = rule_step(way, &walk->dump, frame);
	return status == STEP_OK && guess_link(walk, frame, where) == LINK_NONE ? STEP_FAILED : status;
}

bool guess_caller_by_code(struct walk *walk, struct module_address where, struct register_state *frame)
{
	struct rule way = rule_cache_way_out(walk->cache, where, JUMP_LEAVES);
	struct register_state caller = *frame;
	return !way.is_doubtful && step_by_way_out(walk, way, where, &caller) == STEP_OK &&
	       accept_caller(walk, frame, &caller);
}

// The last resort. Unrolled loops, such as GMP's, are entered by a computed jump.
static void guess_past_computed_jump(struct walk *walk, struct module_address where,
				     struct register_state frame, enum stack_end *end)
{
	if (step_by_way_out(walk, rule_cache_way_out(walk->cache, where, JUMP_STAYS), where, &frame) ==
	    STEP_OK)
		settles(walk, &frame, end);
}

bool guess_caller(struct walk *walk, struct module_address where, struct register_state *frame,
		  enum stack_end *end)
{
	struct rule way = rule_cache_way_out(walk->cache, where, JUMP_LEAVES);
	struct register_state caller = *frame;
	enum step_result status = step_by_way_out(walk, way, where, &caller);
	if (status == STEP_OK && !way.is_doubtful)
		return accept_caller(walk, frame, &caller);
	if (status == STEP_PAST_DUMP && !way.is_doubtful) {
		*end = END_DUMP_EXHAUSTED;
		return false;
	}
	if (status == STEP_OK && try_walk(walk, caller, true) == END_ROOT) {
		*end = END_ROOT;
		return false;
	}
	const enum stack_end unsettled = *end;
	if (guess_from_stack(walk, where, frame, end))
		return true;
	if (*end == unsettled)
		guess_past_computed_jump(walk, where, *frame, end);
	return false;
}

bool guess_jit_caller(struct walk *walk, struct module_address where, struct register_state *frame,
		      enum stack_end *end)
{
	struct register_state caller;
	enum step_result status = step_by_fp(walk, frame, &caller);
	if (status == STEP_PAST_DUMP)
		*end = END_DUMP_EXHAUSTED;
	if (status == STEP_OK && guess_link(walk, &caller, where) != LINK_NONE)
		return accept_caller(walk, frame, &caller);
	if (walk->dump.arch->link)
		return false;
	// In a prologue or epilogue the frame pointer is the caller's, and at most that has been pushed.
	// A stub that calls, and keeps no frame pointer, has lowered the stack by one word to align it.
	const uint64_t sp = frame->registers[walk->dump.arch->sp], word = walk->dump.arch->word_size;
	struct scan scan = { frame, where, sp + frame->is_return * word, sp + 2 * word };
	while (scan_next(walk, &scan, LINK_POSSIBLE, &caller) && !settles(walk, &caller, end))
		continue;
	return false;
}
