#include "common/base/error.h"
#include "common/perf/sample.h"

#define READ_TIMES (PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING)

// The fields of one word each that come before the time, after it, and on either side of REGS_INTR.
#define WORDS_BEFORE_TIME (PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_IP | PERF_SAMPLE_TID)
#define WORDS_AFTER_TIME \
	(PERF_SAMPLE_ADDR | PERF_SAMPLE_ID | PERF_SAMPLE_STREAM_ID | PERF_SAMPLE_CPU | PERF_SAMPLE_PERIOD)
#define WORDS_AFTER_WEIGHT (PERF_SAMPLE_DATA_SRC | PERF_SAMPLE_TRANSACTION)
#define WORDS_BEFORE_AUX \
	(PERF_SAMPLE_PHYS_ADDR | PERF_SAMPLE_CGROUP | PERF_SAMPLE_DATA_PAGE_SIZE | PERF_SAMPLE_CODE_PAGE_SIZE)

enum {
	WORD = sizeof(uint64_t),
	// The fields that cannot be shortened must leave room for those that sample_encode may add.
	MAX_RIGID_BYTES = RECORD_MAX_BYTES - 256,
};

// The bytes that a word for each bit takes. The masks here have few bits, and not every x86-64 has POPCNT.
static size_t words_for(uint64_t bits)
{
	size_t size = 0;
	for (; bits; bits &= bits - 1)
		size += WORD;
	return size;
}

static size_t read_member_bytes(uint64_t read_format)
{
	return WORD + words_for(read_format & (PERF_FORMAT_ID | READ_FORMAT_LOST));
}

size_t counter_value_offset(uint64_t read_format, size_t index)
{
	if (!(read_format & PERF_FORMAT_GROUP))
		return 0;
	return WORD + words_for(read_format & READ_TIMES) + index * read_member_bytes(read_format);
}

static uint64_t take_word_if(struct cursor *in, uint64_t is_sampled, uint64_t otherwise)
{
	return is_sampled ? cursor_u64(in) : otherwise;
}

static void skip_read_block(struct cursor *in, uint64_t read_format)
{
	uint64_t count = take_word_if(in, read_format & PERF_FORMAT_GROUP, 1);
	cursor_take(in, words_for(read_format & READ_TIMES), 1);
	cursor_take(in, count, read_member_bytes(read_format));
}

static void skip_branches(struct cursor *in, uint64_t branch_type)
{
	uint64_t count = cursor_u64(in);
	take_word_if(in, branch_type & BRANCH_HARDWARE_INDEX, 0);
	cursor_take(in, count, BRANCH_RECORD_BYTES + (branch_type & BRANCH_COUNTERS ? WORD : 0));
}

// Returns how many of the bytes, at their end, are those of SIMD registers.
static uint16_t skip_registers(struct cursor *in, uint64_t mask)
{
	const uint64_t abi = cursor_u64(in);
	cursor_take(in, abi != PERF_SAMPLE_REGS_ABI_NONE ? (size_t)__builtin_popcountll(mask) : 0, WORD);
	if (!(abi & REGS_ABI_SIMD))
		return 0;
	// The number of vectors and the words in each, and the same for predicates.
	const size_t before = in->left;
	uint64_t sizes[4];
	for (size_t i = 0; i < COUNT_OF(sizes); i++) {
		const uint64_t size = cursor_u64(in);
		sizes[i] = MIN(size, RECORD_MAX_BYTES); // The products must not wrap.
	}
	cursor_take(in, sizes[0] * sizes[1] + sizes[2] * sizes[3], WORD);
	return (uint16_t)(before - in->left);
}

static size_t bytes_before_interrupt_registers(uint64_t type)
{
	return (type & (PERF_SAMPLE_WEIGHT | PERF_SAMPLE_WEIGHT_STRUCT) ? WORD : 0) +
	       words_for(type & WORDS_AFTER_WEIGHT);
}

static void skip_late_fields(struct cursor *in, const struct perf_event_attr *attr, struct sample_layout *out)
{
	uint64_t type = attr->sample_type;
	cursor_take(in, bytes_before_interrupt_registers(type), 1);
	out->interrupt_simd_size =
		type & PERF_SAMPLE_REGS_INTR ? skip_registers(in, attr->sample_regs_intr) : 0;
	cursor_take(in, words_for(type & WORDS_BEFORE_AUX), 1);
	cursor_take(in, take_word_if(in, type & PERF_SAMPLE_AUX, 0), 1);
}

static uint16_t offset_of(const struct sample_layout *layout, const struct cursor *in)
{
	return (uint16_t)(in->next - layout->record.bytes);
}

static void scan_fields(struct cursor *in, const struct perf_event_attr *attr, struct sample_layout *out)
{
	uint64_t type = attr->sample_type;
	cursor_take(in, words_for(type & WORDS_BEFORE_TIME), 1);
	out->time = take_word_if(in, type & PERF_SAMPLE_TIME, 0);
	cursor_take(in, words_for(type & WORDS_AFTER_TIME), 1);
	out->read = offset_of(out, in);
	if (type & PERF_SAMPLE_READ)
		skip_read_block(in, attr->read_format);
	out->chain = offset_of(out, in);
	cursor_take(in, take_word_if(in, type & PERF_SAMPLE_CALLCHAIN, 0), WORD);
	out->raw = offset_of(out, in);
	if (type & PERF_SAMPLE_RAW)
		cursor_take(in, cursor_u32(in), 1);
	out->branches = offset_of(out, in);
	if (type & PERF_SAMPLE_BRANCH_STACK)
		skip_branches(in, attr->branch_sample_type);
	out->registers = offset_of(out, in);
	out->user_simd_size = type & PERF_SAMPLE_REGS_USER ? skip_registers(in, attr->sample_regs_user) : 0;
	out->dump = offset_of(out, in);
	uint64_t room = take_word_if(in, type & PERF_SAMPLE_STACK_USER, 0);
	cursor_take(in, room, 1);
	uint64_t filled = take_word_if(in, room, 0);
	out->dump_room = (uint16_t)room;
	out->dump_size = (uint16_t)MIN(filled, room);
	out->late_fields = offset_of(out, in);
	skip_late_fields(in, attr, out);
	out->spare = offset_of(out, in);
}

struct tail_parts {
	struct sample_tail tail;
	struct wait_tail wait;
	struct chain waker_chain;
};

// The spare bytes are read from their end: the tail, then the wait, then the waker's chain.
static bool read_tail(const struct sample_layout *layout, struct tail_parts *out)
{
	const uint8_t *spare = layout->record.bytes + layout->spare;
	size_t left = layout->record.size - layout->spare - sizeof(out->tail);
	memcpy(&out->tail, spare + left, sizeof(out->tail));
	if (out->tail.flags & TAIL_WAIT) {
		if (left < sizeof(out->wait))
			return false;
		left -= sizeof(out->wait);
		memcpy(&out->wait, spare + left, sizeof(out->wait));
		size_t depth = out->wait.waker_depth;
		if (depth > left / WORD)
			return false;
		out->waker_chain = (struct chain){ spare + left - depth * WORD, depth };
	}
	return out->tail.end < STACK_END_COUNT && out->tail.waker_end < STACK_END_COUNT;
}

bool sample_scan(const struct recording *recording, const struct record *record, struct sample_layout *out,
		 struct error *err)
{
	out->record = *record;
	if (!(out->event = recording_event_of(recording, record)))
		return fail_damaged(err, "a sample belongs to no event of the recording");
	struct cursor in = record_fields(record);
	scan_fields(&in, &out->event->attr, out);
	if (in.overrun)
		return fail_damaged(err, "a sample of %zu bytes is too short for the fields of %s",
				    record->size, out->event->name);
	if (out->spare - (out->raw - out->chain) - out->dump_room > MAX_RIGID_BYTES)
		return fail_damaged(err, "a sample holds more than the limit of %d bytes beside its stack",
				    MAX_RIGID_BYTES);
	struct tail_parts parts;
	out->has_tail = recording->kind != STREAM_FOREIGN && in.left >= sizeof(parts.tail);
	return !out->has_tail || read_tail(out, &parts) || fail_damaged(err, "a sample's tail is damaged");
}

// The bytes between two offsets, less a leading count or ABI word of `skipped` bytes.
static struct bytes bytes_between(const struct sample_layout *layout, size_t start, size_t skipped,
				  size_t end)
{
	return (struct bytes){ layout->record.bytes + start + skipped, end - MIN(end, start + skipped) };
}

static void decode_leading_words(const struct sample_layout *layout, struct sample *out)
{
	const struct perf_event_attr *attr = &layout->event->attr;
	uint64_t type = attr->sample_type;
	struct cursor in = record_fields(&layout->record);
	uint64_t identifier = take_word_if(&in, type & PERF_SAMPLE_IDENTIFIER, 0);
	out->ip = take_word_if(&in, type & PERF_SAMPLE_IP, 0);
	uint64_t task = take_word_if(&in, type & PERF_SAMPLE_TID, UINT64_MAX);
	out->pid = (uint32_t)task;
	out->tid = (uint32_t)(task >> 32);
	out->time = take_word_if(&in, type & PERF_SAMPLE_TIME, 0);
	out->address = take_word_if(&in, type & PERF_SAMPLE_ADDR, 0);
	uint64_t id = take_word_if(&in, type & PERF_SAMPLE_ID, 0);
	out->opaque.id = type & PERF_SAMPLE_IDENTIFIER ? identifier : id; // The one that named the event.
	out->opaque.stream_id = take_word_if(&in, type & PERF_SAMPLE_STREAM_ID, 0);
	out->cpu = (uint32_t)take_word_if(&in, type & PERF_SAMPLE_CPU, UINT32_MAX);
	out->period = take_word_if(&in, type & PERF_SAMPLE_PERIOD,
				   attr->freq || !attr->sample_period ? 1 : attr->sample_period);
}

static void decode_counters(struct sample *sample, struct arena *arena)
{
	const uint8_t *block = sample->opaque.read_block.start;
	uint64_t format = sample->event->attr.read_format;
	size_t id_distance = WORD + (format & PERF_FORMAT_GROUP ? 0 : words_for(format & READ_TIMES));
	sample->counter_count = format & PERF_FORMAT_GROUP ? load_u64(block) : 1;
	sample->counters = arena_take(arena, sample->counter_count * sizeof(struct counter));
	for (size_t i = 0; i < sample->counter_count; i++) {
		const uint8_t *value = block + counter_value_offset(format, i);
		sample->counters[i] =
			(struct counter){ format & PERF_FORMAT_ID ? load_u64(value + id_distance) : 0,
					  load_u64(value) };
	}
}

static void decode_user_state(const struct sample_layout *layout, struct arena *arena, struct user_state *out)
{
	const uint8_t *bytes = layout->record.bytes;
	out->registers =
		bytes_between(layout, layout->registers, WORD, layout->dump - layout->user_simd_size);
	out->is_32_bit = out->registers.size && load_u64(bytes + layout->registers) & PERF_SAMPLE_REGS_ABI_32;
	if (!layout->dump_room)
		return;
	out->range_count = 1;
	out->ranges = arena_take(arena, sizeof(*out->ranges));
	*out->ranges = (struct stack_range){ 0, bytes + layout->dump + WORD, layout->dump_size };
}

static struct bytes without_simd_registers(const struct sample_layout *layout, struct bytes late_fields,
					   struct arena *arena)
{
	const struct perf_event_attr *attr = &layout->event->attr;
	const size_t abi = bytes_before_interrupt_registers(attr->sample_type),
		     simd = abi + WORD + words_for(attr->sample_regs_intr),
		     size = late_fields.size - layout->interrupt_simd_size;
	uint8_t *copy = arena_copy(arena, late_fields.start, late_fields.size);
	copy[abi] &= (uint8_t)~REGS_ABI_SIMD;
	memmove(copy + simd, copy + simd + layout->interrupt_simd_size, size - simd);
	return (struct bytes){ copy, size };
}

enum stack_end stack_implied_end(const struct stack *stack)
{
	for (size_t i = stack->depth; i--;)
		if (frame_kind_is_user(stack->frames[i].kind))
			return END_KERNEL_WALKED;
	return END_NO_USER_STACK;
}

static void decode_stacks(const struct sample_layout *layout, enum chain_style style, struct arena *arena,
			  struct sample *out)
{
	struct tail_parts parts = { 0 };
	if (layout->has_tail)
		read_tail(layout, &parts);
	struct stack *stack = &out->stack;
	*stack = (struct stack){ .node = parts.tail.node,
				 .is_guessed = parts.tail.flags & TAIL_GUESSED,
				 .is_unwound = parts.tail.flags & TAIL_UNWOUND };
	if (stack->is_unwound && style == CHAINS_RETURN_ADDRESSES)
		style = CHAINS_USER_REDUCED;
	enum frame_kind kind = out->ip_kind == FRAME_UNKNOWN ? FRAME_NATIVE : out->ip_kind;
	const struct bytes entries = bytes_between(layout, layout->chain, WORD, layout->raw);
	out->deferred_cookie =
		chain_decode((struct chain){ entries.start, entries.size / WORD }, kind, style, arena, stack);
	stack->end = layout->has_tail ? parts.tail.end : stack_implied_end(stack);
	if (!(parts.tail.flags & TAIL_WAIT))
		return;
	const struct wait_tail *wait = &parts.wait;
	out->wait = arena_take(arena, sizeof(*out->wait));
	*out->wait = (struct wait){ wait->blocked_ns,
				    wait->runnable_ns,
				    wait->waker_pid,
				    wait->waker_tid,
				    .waker_stack = { .node = wait->waker_node, .end = parts.tail.waker_end },
				    .is_by_interrupt = parts.tail.flags & TAIL_WAIT_BY_INTERRUPT,
				    .began_earlier = parts.tail.flags & TAIL_WAIT_BEGAN_EARLIER,
				    .goes_on = parts.tail.flags & TAIL_WAIT_GOES_ON };
	memcpy(out->wait->waker_name, wait->waker_name, sizeof(wait->waker_name) - 1);
	chain_decode(parts.waker_chain, kind, style, arena, &out->wait->waker_stack);
}

void sample_decode(const struct recording *recording, const struct sample_layout *layout, struct arena *arena,
		   struct sample *out)
{
	static const struct sample empty; // Copying it is quicker than the loop that would clear the struct.
	*out = empty;
	out->event = layout->event;
	out->opaque.misc = layout->record.misc;
	out->opaque.read_block = bytes_between(layout, layout->read, 0, layout->chain);
	out->opaque.branches = bytes_between(layout, layout->branches, 0, layout->registers);
	out->opaque.late_fields = bytes_between(layout, layout->late_fields, 0, layout->spare);
	if (layout->interrupt_simd_size)
		out->opaque.late_fields = without_simd_registers(layout, out->opaque.late_fields, arena);
	out->payload = bytes_between(layout, layout->raw, sizeof(uint32_t), layout->branches);
	out->ip_kind = frame_kind_of_cpumode(layout->record.misc);
	decode_leading_words(layout, out);
	if (out->opaque.read_block.size)
		decode_counters(out, arena);
	decode_user_state(layout, arena, &out->user);
	decode_stacks(layout, recording->chain_style, arena, out);
}
