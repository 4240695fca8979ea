// PERF_RECORD_SAMPLE, with the tail that our streams add to it: finds its parts, decodes it into a struct
// sample, and encodes one. Stack bytes are never copied in decoding.
#pragma once

#include "common/model/sample.h"
#include "common/perf/callchain.h"

enum tail_flag {
	TAIL_GUESSED = 1,
	TAIL_UNWOUND = 2, // So the user frames' callers already point into their calls.
	TAIL_WAIT = 4,    // The waker's chain and a struct wait_tail come before the tail.
	TAIL_WAIT_BY_INTERRUPT = 8,
	TAIL_WAIT_BEGAN_EARLIER = 16,
	TAIL_WAIT_GOES_ON = 32,
};

// The last 8 bytes of a sample, past the fields that perf knows. It is read only in streams that are ours,
// and left out where it would say no more than the chain does.
struct sample_tail {
	uint32_t node;
	uint8_t end;       // enum stack_end
	uint8_t flags;     // enum tail_flag
	uint8_t waker_end; // With TAIL_WAIT.
	uint8_t unused;
};

struct wait_tail {
	uint64_t blocked_ns, runnable_ns;
	uint32_t waker_pid, waker_tid;
	char waker_name[16];
	uint32_t waker_node;
	uint32_t waker_depth; // How many chain entries precede this struct.
};

// Where the parts of a record begin, or would if they were sampled. All of them lie within it.
struct sample_layout {
	struct record record;
	const struct event *event;
	uint64_t time;
	uint16_t read, chain, raw, branches, registers, dump, late_fields, spare;
	uint16_t dump_room; // The size field, of which dump_size bytes hold stack and the rest is stale.
	uint16_t dump_size;
	// Of the SIMD registers after each set of general ones. Decoding drops them, since the attrs that we
	// write are too short to describe them.
	uint16_t user_simd_size, interrupt_simd_size;
	bool has_tail;
};

// Fails if the record names no known event, is too short for its event's fields, or has a damaged tail.
bool sample_scan(const struct recording *recording, const struct record *record, struct sample_layout *out,
		 struct error *err);
void sample_decode(const struct recording *recording, const struct sample_layout *layout, struct arena *arena,
		   struct sample *out);

// Appends the fields that sample->event asks for, which may be fewer than those it was decoded with. Of the
// stack ranges it writes the first. Returns how many frames the record had room for; if that is not all of
// them, its tail says END_DEPTH_LIMIT.
size_t sample_encode(const struct sample *sample, struct buffer *out);

// Writes the counters' values into a copy of the sample's read block.
void sample_put_counters(const struct sample *sample, uint8_t *read_block);

// Copies a record without the stale part of its dump, and returns the size of the copy. An empty dump keeps 8
// zero bytes of room, to differ from none.
size_t sample_trimmed_size(const struct sample_layout *layout);
size_t sample_copy_trimmed(const struct sample_layout *layout, uint8_t *out);

// Starts to fetch what will be read of a record of this size: its two ends, but not the dump.
static inline void sample_prefetch(const uint8_t *bytes, size_t size)
{
	enum { CACHE_LINE = 64, USUAL_FIELD_BYTES = 320 };
	for (size_t at = 0; at < MIN(size, USUAL_FIELD_BYTES); at += CACHE_LINE)
		prefetch(bytes + at);
	if (size > USUAL_FIELD_BYTES)
		prefetch(bytes + size - 2 * sizeof(uint64_t));
}

// Where a counter's value lies in a read block. Its id follows, after the times unless it is in a group.
size_t counter_value_offset(uint64_t read_format, size_t index);

// How a stack ends when no tail says so: with the kernel's own walk, if that gave any user frame.
enum stack_end stack_implied_end(const struct stack *stack);
