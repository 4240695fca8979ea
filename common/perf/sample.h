// Decodes and re-encodes PERF_RECORD_SAMPLE. Nothing here allocates, except by appending to a buffer.
#pragma once

#include "common/perf/recording.h"

// Why a stack ends where it does. The numbers are stored in streams.
enum stack_end {
	END_ROOT = 0,
	END_NO_USER_STACK = 1,
	END_KERNEL_WALKED = 2,
	END_DUMP_EXHAUSTED = 3, // This and those below mean that the stack is incomplete.
	END_NO_UNWIND_INFO = 4,
	END_NO_MODULE = 5,
	END_BAD_FRAME = 6,
	END_DEPTH_LIMIT = 7,
	END_SHED = 8,
	END_DEFERRED_MISSING = 9,
	END_WORKER_FAILED = 10,
	STACK_END_COUNT
};

const char *stack_end_name(enum stack_end end); // "dump_exhausted"

static inline bool stack_end_is_incomplete(enum stack_end end)
{
	return end >= END_DUMP_EXHAUSTED;
}

enum tail_flag {
	TAIL_GUESSED = 1,      // A frame was found by heuristic.
	TAIL_USER_REDUCED = 2, // We unwound the user chain: callers already point into their calls.
	TAIL_OFF_CPU = 4,      // The waker's chain and a struct off_cpu come before the tail.
};

// The last 8 bytes of a sample, past the fields that perf knows. Only read in streams that are ours.
// Raw samples have one when shed, unwound ones when we made or joined their chain, symbolized ones always.
struct sample_tail {
	uint32_t stack; // In the symbolized stream, where the chain is empty: the leaf node, or 0.
	uint8_t end;    // enum stack_end
	uint8_t flags;  // enum tail_flag
	uint16_t unused;
};

struct off_cpu {
	uint64_t blocked_ns;  // From switch-out to wake-up; the whole time if no wake-up was seen.
	uint64_t runnable_ns; // From wake-up, or from being preempted, to switch-in.
	uint32_t waker_pid;   // UINT32_MAX if unknown; 0 is the idle task.
	uint32_t waker_tid;
	char waker_name[16];  // NUL-terminated.
	uint32_t waker_stack; // In the symbolized stream, as sample_tail.stack.
	uint32_t waker_depth; // In the unwound stream: how many chain entries precede this struct.
};

// Addresses, leaf first, with context markers among them. Read an entry with chain_at.
struct chain {
	const uint8_t *entries;
	size_t depth;
};

static inline uint64_t chain_at(struct chain chain, size_t index)
{
	uint64_t entry;
	memcpy(&entry, chain.entries + index * sizeof(entry), sizeof(entry));
	return entry;
}

// Pointers borrow from the record. A field that the event does not sample is zero, unless it says otherwise.
struct sample {
	struct record record;
	const struct event *event;
	uint64_t id, stream_id, ip, time, address;
	uint64_t period;      // The attr's fixed period if not sampled, else 1.
	uint32_t pid, tid;    // UINT32_MAX if not sampled.
	uint32_t cpu;         // UINT32_MAX if not sampled.
	size_t counter_count; // Values in the read block; see sample_counter.
	struct chain chain;
	const uint8_t *raw;
	uint32_t raw_size;
	uint64_t register_abi;    // PERF_SAMPLE_REGS_ABI_*.
	const uint8_t *registers; // One u64 for each bit of attr.sample_regs_user, unless the ABI is NONE.
	size_t register_count;
	const uint8_t *dump;
	uint64_t dump_room; // The size field.
	uint64_t dump_size; // dyn_size, at most dump_room.

	bool has_tail;
	// Without one in the record: KERNEL_WALKED if the chain has user entries, else NO_USER_STACK.
	struct sample_tail tail;
	struct off_cpu off_cpu; // With TAIL_OFF_CPU.
	struct chain waker_chain;

	// Where parts of the record begin, or would if they were sampled.
	uint16_t read_offset, chain_offset, raw_offset, branches_offset, registers_offset, dump_offset;
	uint16_t after_dump_offset, spare_offset;
};

// Fails if the record names no known event or is too short for its event's fields.
bool sample_parse(const struct recording *recording, const struct record *record, struct sample *out,
		  struct error *err);

// Starts to fetch what sample_parse will read of a record of this size: its two ends, but not the dump.
static inline void sample_prefetch(const uint8_t *bytes, size_t size)
{
	enum { CACHE_LINE = 64, USUAL_FIELD_BYTES = 320 };
	for (size_t at = 0; at < MIN(size, USUAL_FIELD_BYTES); at += CACHE_LINE)
		prefetch(bytes + at);
	if (size > USUAL_FIELD_BYTES)
		prefetch(bytes + size - 2 * sizeof(uint64_t));
}

struct counter {
	uint64_t value;
	uint64_t id;         // 0 without PERF_FORMAT_ID.
	size_t value_offset; // In the record.
};

// The leader comes first.
struct counter sample_counter(const struct sample *sample, size_t index);

// Appends the sample for an event with this sample_type. The fields up to PERIOD, the chain, raw bytes,
// registers, dump (trimmed; none if dump_room is 0) and the tail with its off-CPU parts (if has_tail) come
// from the struct, so the caller may change them first. The others are copied from the record, and the type
// may drop but not add them. Foreign spare bytes are dropped. A chain too long for a record loses its outer
// end, and the tail then says END_DEPTH_LIMIT.
void sample_encode(const struct sample *sample, uint64_t sample_type, struct buffer *out);

// Copies a sample that has a dump without the stale bytes past dyn_size, and returns the size of the copy,
// which is at most that of the record. An empty dump keeps 8 zero bytes of room, to differ from none.
size_t sample_trimmed_size(const struct sample *sample);
size_t sample_copy_trimmed(const struct sample *sample, uint8_t *out);
