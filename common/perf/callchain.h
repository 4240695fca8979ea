// Turns perf's call chains into frames and back. A chain is addresses, the innermost first. Context markers
// among them say what kind of code the next ones are in.
#pragma once

#include "common/base/arena.h"
#include "common/model/frame.h"
#include "common/perf/recording.h"

// Borrowed, untrusted and possibly unaligned.
struct chain {
	const uint8_t *entries;
	size_t depth;
};

static inline uint64_t chain_at(struct chain chain, size_t index)
{
	return load_u64(chain.entries + index * sizeof(uint64_t));
}

uint64_t context_of_frame_kind(enum frame_kind kind);
enum frame_kind frame_kind_of_context(uint64_t marker);
enum frame_kind frame_kind_of_cpumode(uint16_t misc);

// Adds the chain's frames to those of the stack. `kind` is that of entries which no marker precedes.
// Returns the cookie that stands for deferred user frames, or 0.
uint64_t chain_decode(struct chain chain, enum frame_kind kind, enum chain_style style, struct arena *arena,
		      struct stack *stack);

// Writes as many of the innermost frames as fit into `room` entries, and lowers stack->depth to that number.
// Returns the number of entries.
size_t chain_encode(struct stack *stack, size_t room, uint8_t *entries);
