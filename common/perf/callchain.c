#include "common/perf/callchain.h"

#include "common/model/interpreted.h"

static const struct {
	uint64_t context;
	uint16_t cpumode;
} kinds[] = {
	[FRAME_NATIVE] = { PERF_CONTEXT_USER, PERF_RECORD_MISC_USER },
	[FRAME_JIT] = { PERF_CONTEXT_USER, PERF_RECORD_MISC_USER },
	[FRAME_INTERPRETED] = { PERF_CONTEXT_USER, PERF_RECORD_MISC_USER },
	[FRAME_KERNEL] = { PERF_CONTEXT_KERNEL, PERF_RECORD_MISC_KERNEL },
	[FRAME_HYPERVISOR] = { PERF_CONTEXT_HV, PERF_RECORD_MISC_HYPERVISOR },
	[FRAME_GUEST_KERNEL] = { PERF_CONTEXT_GUEST_KERNEL, PERF_RECORD_MISC_GUEST_KERNEL },
	[FRAME_GUEST_USER] = { PERF_CONTEXT_GUEST_USER, PERF_RECORD_MISC_GUEST_USER },
	[FRAME_UNKNOWN] = { PERF_CONTEXT_GUEST, PERF_RECORD_MISC_CPUMODE_UNKNOWN },
};

uint64_t context_of_frame_kind(enum frame_kind kind)
{
	return kinds[kind].context;
}

enum frame_kind frame_kind_of_context(uint64_t marker)
{
	enum frame_kind kind = 0;
	while (kind < FRAME_UNKNOWN && kinds[kind].context != marker)
		kind++;
	return kind;
}

enum frame_kind frame_kind_of_cpumode(uint16_t misc)
{
	enum frame_kind kind = 0;
	while (kind < FRAME_UNKNOWN && kinds[kind].cpumode != (misc & PERF_RECORD_MISC_CPUMODE_MASK))
		kind++;
	return kind;
}

uint64_t chain_decode(struct chain chain, enum frame_kind kind, enum chain_style style, struct arena *arena,
		      struct stack *stack)
{
	if (!chain.depth)
		return 0;
	struct frame *frames = arena_take(arena, (stack->depth + chain.depth) * sizeof(*frames));
	uint32_t depth = stack->depth;
	if (depth)
		memcpy(frames, stack->frames, depth * sizeof(*frames));
	uint64_t cookie = 0;
	bool is_return = false; // The first entry of each context is the instruction that was interrupted.
	for (size_t i = 0; i < chain.depth; i++) {
		uint64_t entry = chain_at(chain, i);
		if (is_interpreted_frame(entry) && kind == FRAME_NATIVE && style == CHAINS_USER_REDUCED) {
			frames[depth++] = (struct frame){ entry, FRAME_INTERPRETED };
			continue;
		}
		if (!is_context_marker(entry)) {
			frames[depth++] = (struct frame){ entry - is_return, kind, is_return };
			is_return = style == CHAINS_RETURN_ADDRESSES ||
				    (style == CHAINS_USER_REDUCED && kind != FRAME_NATIVE);
			continue;
		}
		kind = frame_kind_of_context(entry);
		is_return = false;
		if (entry == CONTEXT_USER_DEFERRED && ++i < chain.depth)
			cookie = chain_at(chain, i);
	}
	stack->frames = frames;
	stack->depth = depth;
	return cookie;
}

size_t chain_encode(struct stack *stack, size_t room, uint8_t *entries)
{
	const struct frame *frame = stack->frames;
	size_t count = 0, depth = 0;
	for (uint64_t context = 0; depth < stack->depth && count + 2 <= room; depth++, frame++) {
		if (kinds[frame->kind].context != context) {
			context = kinds[frame->kind].context;
			memcpy(entries + count++ * sizeof(context), &context, sizeof(context));
		}
		uint64_t address = frame->address + frame->is_return_address;
		memcpy(entries + count++ * sizeof(address), &address, sizeof(address));
	}
	stack->depth = (uint32_t)depth;
	return count;
}
