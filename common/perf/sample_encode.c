#include "common/perf/sample.h"

enum { WORD = sizeof(uint64_t) };

// The put functions write to room that is known to be there, and return where they stopped.
static uint8_t *put_bytes(uint8_t *next, const void *bytes, size_t size)
{
	return size ? mempcpy(next, bytes, size) : next;
}

static uint8_t *put_zeros(uint8_t *next, size_t size)
{
	return size ? (uint8_t *)memset(next, 0, size) + size : next;
}

static uint8_t *put_word_if(uint8_t *next, uint64_t is_sampled, uint64_t word)
{
	return is_sampled ? mempcpy(next, &word, WORD) : next;
}

static uint8_t *put_leading_words(uint8_t *next, const struct sample *sample, uint64_t type)
{
	next = put_word_if(next, type & PERF_SAMPLE_IDENTIFIER, sample->opaque.id);
	next = put_word_if(next, type & PERF_SAMPLE_IP, sample->ip);
	next = put_word_if(next, type & PERF_SAMPLE_TID, key_pair(sample->tid, sample->pid));
	next = put_word_if(next, type & PERF_SAMPLE_TIME, sample->time);
	next = put_word_if(next, type & PERF_SAMPLE_ADDR, sample->address);
	next = put_word_if(next, type & PERF_SAMPLE_ID, sample->opaque.id);
	next = put_word_if(next, type & PERF_SAMPLE_STREAM_ID, sample->opaque.stream_id);
	next = put_word_if(next, type & PERF_SAMPLE_CPU, sample->cpu);
	return put_word_if(next, type & PERF_SAMPLE_PERIOD, sample->period);
}

void sample_put_counters(const struct sample *sample, uint8_t *read_block)
{
	for (size_t i = 0; i < sample->counter_count; i++)
		memcpy(read_block + counter_value_offset(sample->event->attr.read_format, i),
		       &sample->counters[i].value, WORD);
}

static uint8_t *put_chain(uint8_t *next, struct stack *stack, uint64_t cookie, size_t room)
{
	size_t count = chain_encode(stack, room, next + WORD);
	put_word_if(next, true, count + (cookie ? 2 : 0));
	return put_word_if(put_word_if(next + WORD + count * WORD, cookie, CONTEXT_USER_DEFERRED), cookie,
			   cookie);
}

// With its size field, and padded as the kernel does.
static uint8_t *put_payload(uint8_t *next, struct bytes payload)
{
	uint32_t size = (uint32_t)(ALIGN_UP(sizeof(size) + payload.size, WORD) - sizeof(size));
	next = put_bytes(next, &size, sizeof(size));
	return put_zeros(put_bytes(next, payload.start, payload.size), size - payload.size);
}

static uint8_t *put_registers(uint8_t *next, const struct user_state *user)
{
	uint64_t abi = user->is_32_bit ? PERF_SAMPLE_REGS_ABI_32 : PERF_SAMPLE_REGS_ABI_64;
	next = put_word_if(next, true, user->registers.size ? abi : PERF_SAMPLE_REGS_ABI_NONE);
	return put_bytes(next, user->registers.start, user->registers.size);
}

static size_t trimmed_room(size_t dump_size)
{
	return MAX(ALIGN_UP(dump_size, WORD), WORD);
}

static uint8_t *put_dump(uint8_t *next, const uint8_t *dump, size_t size, size_t room)
{
	next = put_word_if(next, true, room);
	return put_word_if(put_zeros(put_bytes(next, dump, size), room - size), room, size);
}

// Shortens the waker's stack to the room.
static uint8_t *put_wait(uint8_t *next, struct wait *wait, size_t room)
{
	struct stack *waker = &wait->waker_stack;
	const uint32_t whole_depth = waker->depth;
	struct wait_tail tail = {
		wait->blocked_ns,          wait->runnable_ns,
		wait->waker_pid,           wait->waker_tid,
		.waker_node = waker->node, .waker_depth = (uint32_t)chain_encode(waker, room, next)
	};
	if (waker->depth < whole_depth)
		waker->end = END_DEPTH_LIMIT;
	memcpy(tail.waker_name, wait->waker_name, sizeof(tail.waker_name));
	return put_bytes(next + (size_t)tail.waker_depth * WORD, &tail, sizeof(tail));
}

static uint8_t *put_tail(uint8_t *next, const struct stack *stack, const struct wait *wait)
{
	struct sample_tail tail = { stack->node, (uint8_t)stack->end,
				    (stack->is_guessed ? TAIL_GUESSED : 0) |
					    (stack->is_unwound ? TAIL_UNWOUND : 0) };
	if (wait) {
		tail.flags |= TAIL_WAIT | (wait->is_by_interrupt ? TAIL_WAIT_BY_INTERRUPT : 0) |
			      (wait->began_earlier ? TAIL_WAIT_BEGAN_EARLIER : 0) |
			      (wait->goes_on ? TAIL_WAIT_GOES_ON : 0);
		tail.waker_end = (uint8_t)wait->waker_stack.end;
	}
	bool is_needed = tail.node || tail.flags || tail.end != stack_implied_end(stack);
	return put_bytes(next, &tail, is_needed ? sizeof(tail) : 0);
}

static size_t put_header(uint8_t *start, const uint8_t *end, uint16_t misc)
{
	struct perf_event_header header = { PERF_RECORD_SAMPLE, misc, (uint16_t)(end - start) };
	memcpy(start, &header, sizeof(header));
	return header.size;
}

// The most words that go to each part that can be shortened, and the most bytes for the whole record.
struct sample_room {
	size_t waker_words, chain_words, dump_words, bytes;
};

static struct sample_room share_out(const struct sample *sample, uint64_t type)
{
	// Nine leading words, the chain's depth and its deferral, the payload's size and padding, the
	// registers' ABI, the dump's two sizes and its padding, padding after AUX, and the tail.
	enum { FIXED_BYTES = RECORD_HEADER_BYTES + 20 * WORD };
	const struct opaque_fields *opaque = &sample->opaque;
	size_t rigid = FIXED_BYTES + (sample->wait ? sizeof(struct wait_tail) : 0) + opaque->read_block.size +
		       sample->payload.size + opaque->branches.size + sample->user.registers.size +
		       opaque->late_fields.size;
	size_t words = (RECORD_MAX_BYTES - rigid) / WORD;
	struct sample_room room = { 0 };
	// At worst each frame needs a marker of its own.
	if (sample->wait)
		words -= room.waker_words = MIN(2 * (size_t)sample->wait->waker_stack.depth, words / 2);
	if (type & PERF_SAMPLE_CALLCHAIN)
		words -= room.chain_words = MIN(2 * (size_t)sample->stack.depth, words);
	if (type & PERF_SAMPLE_STACK_USER && sample->user.range_count)
		room.dump_words = MIN(trimmed_room(sample->user.ranges->size) / WORD, words);
	room.bytes = rigid + (room.waker_words + room.chain_words + room.dump_words) * WORD;
	return room;
}

size_t sample_encode(const struct sample *sample, struct buffer *out)
{
	uint64_t type = sample->event->attr.sample_type;
	const struct opaque_fields *opaque = &sample->opaque;
	const struct sample_room room = share_out(sample, type);
	struct stack stack = sample->stack;
	uint8_t *start = buffer_extend(out, room.bytes);
	uint8_t *read_block = put_leading_words(start + RECORD_HEADER_BYTES, sample, type);
	uint8_t *next = put_bytes(read_block, opaque->read_block.start, opaque->read_block.size);
	sample_put_counters(sample, read_block);
	if (type & PERF_SAMPLE_CALLCHAIN)
		next = put_chain(next, &stack, sample->deferred_cookie, room.chain_words);
	if (type & PERF_SAMPLE_RAW)
		next = put_payload(next, sample->payload);
	next = put_bytes(next, opaque->branches.start, opaque->branches.size);
	if (type & PERF_SAMPLE_REGS_USER)
		next = put_registers(next, &sample->user);
	if (type & PERF_SAMPLE_STACK_USER) {
		const struct stack_range dump =
			room.dump_words ? *sample->user.ranges : (struct stack_range){ 0 };
		next = put_dump(next, dump.bytes, MIN(dump.size, room.dump_words * WORD),
				room.dump_words * WORD);
	}
	next = put_bytes(next, opaque->late_fields.start, opaque->late_fields.size);
	next = put_zeros(next, -(size_t)(next - start) % WORD);
	struct wait wait;
	if (sample->wait) {
		wait = *sample->wait;
		next = put_wait(next, &wait, room.waker_words);
	}
	if (stack.depth < sample->stack.depth)
		stack.end = END_DEPTH_LIMIT;
	next = put_tail(next, &stack, sample->wait ? &wait : NULL);
	out->size -= room.bytes - put_header(start, next, opaque->misc);
	return stack.depth;
}

static size_t copied_room(const struct sample_layout *layout)
{
	return MIN(trimmed_room(layout->dump_size), layout->dump_room);
}

size_t sample_trimmed_size(const struct sample_layout *layout)
{
	return layout->record.size - (layout->dump_room - copied_room(layout));
}

size_t sample_copy_trimmed(const struct sample_layout *layout, uint8_t *out)
{
	const uint8_t *bytes = layout->record.bytes;
	uint8_t *next = put_bytes(out, bytes, layout->dump);
	if (layout->late_fields > layout->dump)
		next = put_dump(next, bytes + layout->dump + WORD, layout->dump_size, copied_room(layout));
	next = put_bytes(next, bytes + layout->late_fields, layout->record.size - layout->late_fields);
	return put_header(out, next, layout->record.misc);
}
