#include "common/perf/sample.h"

#include "common/base/error.h"

#define BRANCH_HARDWARE_INDEX (UINT64_C(1) << 17)
#define BRANCH_COUNTERS (UINT64_C(1) << 19)
#define SAMPLE_ANY_WEIGHT (PERF_SAMPLE_WEIGHT | PERF_SAMPLE_WEIGHT_STRUCT)

enum {
	WORD = sizeof(uint64_t),
	BRANCH_BYTES = 24,
	// The fields that cannot be shortened must leave room for those that sample_encode may add.
	MAX_RIGID_BYTES = RECORD_MAX_BYTES - 256,
};

// Those that follow the dump, in order.
static const uint64_t late_fields[] = {
	SAMPLE_ANY_WEIGHT,          PERF_SAMPLE_DATA_SRC,       PERF_SAMPLE_TRANSACTION,
	PERF_SAMPLE_REGS_INTR,      PERF_SAMPLE_PHYS_ADDR,      PERF_SAMPLE_CGROUP,
	PERF_SAMPLE_DATA_PAGE_SIZE, PERF_SAMPLE_CODE_PAGE_SIZE, PERF_SAMPLE_AUX,
};

const char *stack_end_name(enum stack_end end)
{
	static const char *const names[STACK_END_COUNT] = {
		[END_ROOT] = "root",
		[END_NO_USER_STACK] = "no_user_stack",
		[END_KERNEL_WALKED] = "kernel_walked",
		[END_DUMP_EXHAUSTED] = "dump_exhausted",
		[END_NO_UNWIND_INFO] = "no_unwind_info",
		[END_NO_MODULE] = "no_module",
		[END_BAD_FRAME] = "bad_frame",
		[END_DEPTH_LIMIT] = "depth_limit",
		[END_SHED] = "shed",
		[END_DEFERRED_MISSING] = "deferred_missing",
		[END_WORKER_FAILED] = "worker_failed",
	};
	return names[end];
}

static size_t count_bits(uint64_t bits)
{
	return (size_t)__builtin_popcountll(bits);
}

static size_t read_times_bytes(uint64_t read_format)
{
	return WORD *
	       count_bits(read_format & (PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING));
}

static size_t read_member_bytes(uint64_t read_format)
{
	return WORD * (1 + count_bits(read_format & (PERF_FORMAT_ID | READ_FORMAT_LOST)));
}

static uint64_t take_word_if(struct cursor *in, uint64_t is_sampled, uint64_t otherwise)
{
	return is_sampled ? cursor_u64(in) : otherwise;
}

static void parse_leading_words(struct cursor *in, const struct perf_event_attr *attr, struct sample *out)
{
	uint64_t type = attr->sample_type;
	out->id = take_word_if(in, type & PERF_SAMPLE_IDENTIFIER, 0);
	out->ip = take_word_if(in, type & PERF_SAMPLE_IP, 0);
	uint64_t task = take_word_if(in, type & PERF_SAMPLE_TID, UINT64_MAX);
	out->pid = (uint32_t)task;
	out->tid = (uint32_t)(task >> 32);
	out->time = take_word_if(in, type & PERF_SAMPLE_TIME, 0);
	out->address = take_word_if(in, type & PERF_SAMPLE_ADDR, 0);
	uint64_t second_id = take_word_if(in, type & PERF_SAMPLE_ID, 0);
	if (!(type & PERF_SAMPLE_IDENTIFIER)) // Else that is the one by which the event was found.
		out->id = second_id;
	out->stream_id = take_word_if(in, type & PERF_SAMPLE_STREAM_ID, 0);
	out->cpu = (uint32_t)take_word_if(in, type & PERF_SAMPLE_CPU, UINT32_MAX);
	out->period = take_word_if(in, type & PERF_SAMPLE_PERIOD,
				   attr->freq || !attr->sample_period ? 1 : attr->sample_period);
}

static size_t take_counters(struct cursor *in, uint64_t read_format)
{
	uint64_t count = take_word_if(in, read_format & PERF_FORMAT_GROUP, 1);
	cursor_take(in, read_times_bytes(read_format), 1);
	cursor_take(in, count, read_member_bytes(read_format));
	return count;
}

static void skip_branches(struct cursor *in, uint64_t branch_type)
{
	uint64_t count = cursor_u64(in);
	take_word_if(in, branch_type & BRANCH_HARDWARE_INDEX, 0);
	cursor_take(in, count, BRANCH_BYTES + (branch_type & BRANCH_COUNTERS ? WORD : 0));
}

// perf's DWARF mode samples one early field of the list, so it pays to stop there.
static bool has_late_fields_from(uint64_t type, size_t first)
{
	uint64_t late = type & -(uint64_t)PERF_SAMPLE_WEIGHT & ~(uint64_t)PERF_SAMPLE_IDENTIFIER;
	for (size_t i = 0; i < first; i++)
		late &= ~late_fields[i];
	return late && first < COUNT_OF(late_fields);
}

static void skip_late_field(struct cursor *in, const struct perf_event_attr *attr, uint64_t field)
{
	if (!(attr->sample_type & field))
		return;
	uint64_t first = cursor_u64(in);
	if (field == PERF_SAMPLE_REGS_INTR && first != PERF_SAMPLE_REGS_ABI_NONE)
		cursor_take(in, count_bits(attr->sample_regs_intr), WORD);
	else if (field == PERF_SAMPLE_AUX)
		cursor_take(in, first, 1);
}

static uint16_t offset_of(const struct sample *sample, const struct cursor *in)
{
	return (uint16_t)(in->next - sample->record.bytes);
}

static void parse_user_state(struct cursor *in, const struct perf_event_attr *attr, struct sample *out)
{
	out->registers_offset = offset_of(out, in);
	out->register_abi = take_word_if(in, attr->sample_type & PERF_SAMPLE_REGS_USER, 0);
	if (out->register_abi != PERF_SAMPLE_REGS_ABI_NONE) {
		out->register_count = count_bits(attr->sample_regs_user);
		out->registers = cursor_take(in, out->register_count, WORD);
	}
	out->dump_offset = offset_of(out, in);
	out->dump_room = take_word_if(in, attr->sample_type & PERF_SAMPLE_STACK_USER, 0);
	if (out->dump_room) {
		out->dump = cursor_take(in, out->dump_room, 1);
		uint64_t filled = cursor_u64(in);
		out->dump_size = MIN(filled, out->dump_room);
	}
	out->after_dump_offset = offset_of(out, in);
}

static void parse_fields(struct cursor *in, const struct perf_event_attr *attr, struct sample *out)
{
	uint64_t type = attr->sample_type;
	parse_leading_words(in, attr, out);
	out->read_offset = offset_of(out, in);
	if (type & PERF_SAMPLE_READ)
		out->counter_count = take_counters(in, attr->read_format);
	out->chain_offset = offset_of(out, in);
	if (type & PERF_SAMPLE_CALLCHAIN) {
		out->chain.depth = cursor_u64(in);
		out->chain.entries = cursor_take(in, out->chain.depth, WORD);
	}
	out->raw_offset = offset_of(out, in);
	if (type & PERF_SAMPLE_RAW) {
		out->raw_size = cursor_u32(in);
		out->raw = cursor_take(in, out->raw_size, 1);
	}
	out->branches_offset = offset_of(out, in);
	if (type & PERF_SAMPLE_BRANCH_STACK)
		skip_branches(in, attr->branch_sample_type);
	parse_user_state(in, attr, out);
	for (size_t i = 0; has_late_fields_from(type, i); i++)
		skip_late_field(in, attr, late_fields[i]);
	out->spare_offset = offset_of(out, in);
}

static bool has_user_entries(const struct sample *sample)
{
	bool is_in_user = (sample->record.misc & PERF_RECORD_MISC_CPUMODE_MASK) == PERF_RECORD_MISC_USER;
	for (size_t i = 0; i < sample->chain.depth; i++) {
		uint64_t entry = chain_at(sample->chain, i);
		if (is_context_marker(entry))
			is_in_user = entry == (uint64_t)PERF_CONTEXT_USER;
		else if (is_in_user)
			return true;
	}
	return false;
}

// The spare bytes are read from their end: the tail, then the off-CPU part, then the waker's chain.
static bool parse_tail(struct cursor spare, struct sample *out)
{
	out->has_tail = true;
	spare.left -= sizeof(out->tail);
	memcpy(&out->tail, spare.next + spare.left, sizeof(out->tail));
	if (out->tail.flags & TAIL_OFF_CPU) {
		if (spare.left < sizeof(out->off_cpu))
			return false;
		spare.left -= sizeof(out->off_cpu);
		memcpy(&out->off_cpu, spare.next + spare.left, sizeof(out->off_cpu));
		out->off_cpu.waker_name[sizeof(out->off_cpu.waker_name) - 1] = '\0';
		size_t depth = out->off_cpu.waker_depth;
		if (depth > spare.left / WORD)
			return false;
		out->waker_chain = (struct chain){ spare.next + spare.left - depth * WORD, depth };
	}
	return out->tail.end < STACK_END_COUNT;
}

bool sample_parse(const struct recording *recording, const struct record *record, struct sample *out,
		  struct error *err)
{
	const struct event *event = recording_event_of(recording, record);
	if (!event)
		return fail_damaged(err, "a sample belongs to no event of the recording");
	static const struct sample
		empty; // Copying it is quicker than the loop that clears so large a struct.
	*out = empty;
	out->record = *record;
	out->event = event;
	struct cursor in = record_fields(record);
	parse_fields(&in, &event->attr, out);
	if (in.overrun)
		return fail_damaged(err, "a sample of %zu bytes is too short for the fields of %s",
				    record->size, event->name);
	if (out->spare_offset - out->chain.depth * WORD - out->dump_room > MAX_RIGID_BYTES)
		return fail_damaged(err, "a sample holds more than the limit of %d bytes beside its stack",
				    MAX_RIGID_BYTES);
	if (recording->kind == STREAM_FOREIGN || in.left < sizeof(out->tail))
		out->tail.end = has_user_entries(out) ? END_KERNEL_WALKED : END_NO_USER_STACK;
	else if (!parse_tail(in, out))
		return fail_damaged(err, "a sample's tail is damaged");
	return true;
}

struct counter sample_counter(const struct sample *sample, size_t index)
{
	uint64_t format = sample->event->attr.read_format;
	size_t value_offset = sample->read_offset, id_offset = value_offset + WORD + read_times_bytes(format);
	if (format & PERF_FORMAT_GROUP) {
		value_offset = id_offset + index * read_member_bytes(format);
		id_offset = value_offset + WORD;
	}
	const uint8_t *bytes = sample->record.bytes;
	return (struct counter){ load_u64(bytes + value_offset),
				 format & PERF_FORMAT_ID ? load_u64(bytes + id_offset) : 0, value_offset };
}

// The put functions write to room that is known to be there, and return where they stopped.
static uint8_t *put_bytes(uint8_t *next, const void *bytes, size_t size)
{
	return size ? mempcpy(next, bytes, size) : next;
}

static uint8_t *put_zeros(uint8_t *next, size_t size)
{
	return (uint8_t *)memset(next, 0, size) + size;
}

static uint8_t *put_word(uint8_t *next, uint64_t word)
{
	memcpy(next, &word, WORD);
	return next + WORD;
}

static uint8_t *put_word_if(uint8_t *next, uint64_t is_sampled, uint64_t word)
{
	return is_sampled ? put_word(next, word) : next;
}

static uint8_t *put_span(uint8_t *next, const struct sample *sample, size_t start, size_t end)
{
	return end > start ? mempcpy(next, sample->record.bytes + start, end - start) : next;
}

static uint8_t *put_leading_words(uint8_t *next, const struct sample *sample, uint64_t type)
{
	next = put_word_if(next, type & PERF_SAMPLE_IDENTIFIER, sample->id);
	next = put_word_if(next, type & PERF_SAMPLE_IP, sample->ip);
	next = put_word_if(next, type & PERF_SAMPLE_TID, key_pair(sample->tid, sample->pid));
	next = put_word_if(next, type & PERF_SAMPLE_TIME, sample->time);
	next = put_word_if(next, type & PERF_SAMPLE_ADDR, sample->address);
	next = put_word_if(next, type & PERF_SAMPLE_ID, sample->id);
	next = put_word_if(next, type & PERF_SAMPLE_STREAM_ID, sample->stream_id);
	next = put_word_if(next, type & PERF_SAMPLE_CPU, sample->cpu);
	return put_word_if(next, type & PERF_SAMPLE_PERIOD, sample->period);
}

// With its size field, and padded as the kernel does.
static size_t raw_field_bytes(const struct sample *sample)
{
	return ALIGN_UP(sizeof(uint32_t) + sample->raw_size, WORD);
}

static uint8_t *put_raw(uint8_t *next, const struct sample *sample)
{
	uint32_t size = (uint32_t)(raw_field_bytes(sample) - sizeof(size));
	next = put_bytes(next, &size, sizeof(size));
	return put_zeros(put_bytes(next, sample->raw, sample->raw_size), size - sample->raw_size);
}

static size_t trimmed_room(size_t dump_size)
{
	return MAX(ALIGN_UP(dump_size, WORD), WORD);
}

static uint8_t *put_dump(uint8_t *next, const uint8_t *dump, size_t size, size_t room)
{
	next = put_word(next, room);
	return room ? put_word(put_zeros(put_bytes(next, dump, size), room - size), size) : next;
}

static uint8_t *put_late_fields(uint8_t *next, const struct sample *sample, uint64_t type)
{
	if (sample->spare_offset == sample->after_dump_offset)
		return next;
	struct cursor in = cursor_over(sample->record.bytes + sample->after_dump_offset,
				       sample->spare_offset - sample->after_dump_offset);
	for (size_t i = 0; has_late_fields_from(sample->event->attr.sample_type, i); i++) {
		const uint8_t *field = in.next;
		skip_late_field(&in, &sample->event->attr, late_fields[i]);
		if (type & late_fields[i])
			next = put_bytes(next, field, (size_t)(in.next - field));
	}
	return next;
}

// How much of each part that can be shortened goes into the record.
struct shares {
	size_t chain_depth, waker_depth, dump_size;
	size_t most_bytes; // The record is no larger.
};

static struct shares share_out(const struct sample *sample, uint64_t type)
{
	bool is_off_cpu = sample->has_tail && sample->tail.flags & TAIL_OFF_CPU;
	// Beside the parts below: nine leading words, the chain's depth, the registers' ABI, the dump's two
	// sizes and its padding, padding after AUX, and the tail.
	size_t rigid = RECORD_HEADER_BYTES + 16 * WORD + (is_off_cpu ? sizeof(sample->off_cpu) : 0) +
		       (sample->chain_offset - sample->read_offset) + raw_field_bytes(sample) +
		       (sample->registers_offset - sample->branches_offset) + sample->register_count * WORD +
		       (sample->spare_offset - sample->after_dump_offset);
	size_t words = (RECORD_MAX_BYTES - rigid) / WORD;
	struct shares shares = { 0 };
	if (is_off_cpu)
		words -= shares.waker_depth = MIN(sample->waker_chain.depth, words / 2);
	if (type & PERF_SAMPLE_CALLCHAIN)
		words -= shares.chain_depth = MIN(sample->chain.depth, words);
	if (type & PERF_SAMPLE_STACK_USER && sample->dump_room)
		shares.dump_size = MIN(sample->dump_size, words * WORD);
	shares.most_bytes = rigid + (shares.chain_depth + shares.waker_depth) * WORD + shares.dump_size;
	return shares;
}

static uint8_t *put_tail(uint8_t *next, const struct sample *sample, bool is_cut, size_t waker_depth)
{
	struct sample_tail tail = sample->tail;
	if (is_cut)
		tail.end = END_DEPTH_LIMIT;
	if (sample->has_tail && tail.flags & TAIL_OFF_CPU) {
		struct off_cpu off_cpu = sample->off_cpu;
		off_cpu.waker_depth = (uint32_t)waker_depth;
		next = put_bytes(next, sample->waker_chain.entries, waker_depth * WORD);
		next = put_bytes(next, &off_cpu, sizeof(off_cpu));
	}
	return put_bytes(next, &tail, sizeof(tail));
}

static size_t put_header(uint8_t *start, const uint8_t *end, uint16_t misc)
{
	struct perf_event_header header = { PERF_RECORD_SAMPLE, misc, (uint16_t)(end - start) };
	memcpy(start, &header, sizeof(header));
	return header.size;
}

void sample_encode(const struct sample *sample, uint64_t sample_type, struct buffer *out)
{
	struct shares shares = share_out(sample, sample_type);
	uint8_t *start = buffer_extend(out, shares.most_bytes);
	uint8_t *next = put_leading_words(start + RECORD_HEADER_BYTES, sample, sample_type);
	if (sample_type & PERF_SAMPLE_READ)
		next = put_span(next, sample, sample->read_offset, sample->chain_offset);
	next = put_word_if(next, sample_type & PERF_SAMPLE_CALLCHAIN, shares.chain_depth);
	next = put_bytes(next, sample->chain.entries, shares.chain_depth * WORD);
	if (sample_type & PERF_SAMPLE_RAW)
		next = put_raw(next, sample);
	if (sample_type & PERF_SAMPLE_BRANCH_STACK)
		next = put_span(next, sample, sample->branches_offset, sample->registers_offset);
	if (sample_type & PERF_SAMPLE_REGS_USER)
		next = put_bytes(put_word(next, sample->register_abi), sample->registers,
				 sample->register_abi ? sample->register_count * WORD : 0);
	if (sample_type & PERF_SAMPLE_STACK_USER)
		next = put_dump(next, sample->dump, shares.dump_size,
				sample->dump_room ? trimmed_room(shares.dump_size) : 0);
	next = put_late_fields(next, sample, sample_type);
	if ((next - start) % WORD)
		next = put_zeros(next, (size_t)(WORD - (next - start) % WORD));
	bool is_cut = sample_type & PERF_SAMPLE_CALLCHAIN && shares.chain_depth < sample->chain.depth;
	if (sample->has_tail || is_cut)
		next = put_tail(next, sample, is_cut, shares.waker_depth);
	out->size -= shares.most_bytes - put_header(start, next, sample->record.misc);
}

static size_t copied_room(const struct sample *sample)
{
	return MIN(trimmed_room(sample->dump_size), sample->dump_room);
}

size_t sample_trimmed_size(const struct sample *sample)
{
	return sample->record.size - (sample->dump_room - copied_room(sample));
}

size_t sample_copy_trimmed(const struct sample *sample, uint8_t *out)
{
	uint8_t *next = put_span(out, sample, 0, sample->dump_offset);
	if (sample->after_dump_offset > sample->dump_offset)
		next = put_dump(next, sample->dump, sample->dump_size, copied_room(sample));
	next = put_span(next, sample, sample->after_dump_offset, sample->record.size);
	return put_header(out, next, sample->record.misc);
}
