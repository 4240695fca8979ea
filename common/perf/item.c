#include "common/perf/item.h"

#include "common/base/error.h"

enum { FRAMES_PER_NOTE = (RECORD_MAX_BYTES - 64) / sizeof(struct frame) };

static enum item_kind kind_of(const struct record *record)
{
	switch (record->type) {
	case PERF_RECORD_SAMPLE:
		return ITEM_SAMPLE;
	case RECORD_FINISHED_ROUND:
		return ITEM_ROUND;
	case RECORD_DEFINITIONS:
		return ITEM_DEFINITIONS;
	case RECORD_RESTART:
		return ITEM_RESTART;
	default:
		return record->type < RECORD_FIRST_USER_TYPE ? ITEM_SIDEBAND
		       : record_is_note(record)              ? ITEM_NOTE
							     : ITEM_OTHER;
	}
}

bool item_decode(const struct recording *recording, const struct record *record, struct arena *arena,
		 struct item *out, struct error *err)
{
	out->kind = kind_of(record);
	out->record = *record;
	out->time = 0;
	if (out->kind == ITEM_SAMPLE) {
		struct sample_layout layout;
		if (!sample_scan(recording, record, &layout, err))
			return false;
		sample_decode(recording, &layout, arena, &out->sample);
		out->time = layout.time;
		// Another tool's spare bytes would pass for a tail in our streams, so such a sample is
		// encoded anew. So is one that has lost its SIMD registers.
		if ((!layout.has_tail && layout.spare < record->size) || layout.user_simd_size ||
		    layout.interrupt_simd_size)
			item_change_sample(out);
	} else if (out->kind == ITEM_SIDEBAND) {
		if (!sideband_parse(recording, record, &out->sideband, err))
			return false;
		out->time = out->sideband.time;
	} else if (out->kind == ITEM_NOTE) {
		if (!(out->note = note_parse(record, arena)))
			return fail_damaged(err, "a note cannot be decoded");
		out->time = out->note->time;
	}
	return true;
}

static void encode_outer_frames(const struct recording *recording, const struct stack *stack, size_t first,
				struct buffer *out)
{
	size_t size = MIN(stack->depth - first, FRAMES_PER_NOTE) * sizeof(struct frame);
	Unspool__OuterFrames outer = MESSAGE(unspool__outer_frames, WITH(end, stack->end),
					     WITH(frames, { size, (uint8_t *)(stack->frames + first) }));
	note_encode(recording, &NOTE_OF(OUTER_FRAMES, .outer_frames = &outer), out);
}

void item_encode(const struct recording *recording, const struct item *item, struct buffer *out)
{
	size_t start = out->size, fitting;
	if (item->record.size) {
		buffer_append(out, item->record.bytes, item->record.size);
	} else if (item->kind == ITEM_SIDEBAND) {
		sideband_encode(&item->sideband, out);
	} else if (item->kind == ITEM_NOTE) {
		note_encode(recording, item->note, out);
	} else if (item->kind != ITEM_SAMPLE) {
		marker_encode(item->kind == ITEM_ROUND ? RECORD_FINISHED_ROUND : RECORD_RESTART, out);
	} else if ((fitting = sample_encode(&item->sample, out)) < item->sample.stack.depth) {
		out->size = start;
		for (; fitting < item->sample.stack.depth; fitting += FRAMES_PER_NOTE)
			encode_outer_frames(recording, &item->sample.stack, fitting, out);
		sample_encode(&item->sample, out);
	}
}

static void keep_bytes(struct bytes *bytes, struct arena *arena)
{
	bytes->start = arena_copy(arena, bytes->start, bytes->size);
}

static void keep_frames(struct stack *stack, struct arena *arena)
{
	stack->frames = arena_copy(arena, stack->frames, stack->depth * sizeof(struct frame));
}

static const char *keep_text(const char *text, struct arena *arena)
{
	return text ? arena_copy(arena, text, strlen(text) + 1) : NULL;
}

static void keep_sample(struct sample *sample, struct arena *arena)
{
	sample->user = (struct user_state){ 0 };
	keep_frames(&sample->stack, arena);
	keep_bytes(&sample->payload, arena);
	keep_bytes(&sample->opaque.read_block, arena);
	keep_bytes(&sample->opaque.branches, arena);
	keep_bytes(&sample->opaque.late_fields, arena);
	sample->counters =
		arena_copy(arena, sample->counters, sample->counter_count * sizeof(struct counter));
	sample->thread_name = keep_text(sample->thread_name, arena);
	sample->process_name = keep_text(sample->process_name, arena);
	if (sample->wait) {
		sample->wait = arena_copy(arena, sample->wait, sizeof(struct wait));
		keep_frames(&sample->wait->waker_stack, arena);
	}
}

void item_keep(const struct recording *recording, struct item *item, struct arena *arena)
{
	if (item->kind == ITEM_SAMPLE) {
		keep_sample(item_change_sample(item), arena);
		return;
	}
	// The other kinds are few and have pointers of many shapes, so they are decoded again from a copy.
	SCOPED_BUFFER struct buffer encoded = { 0 };
	item_encode(recording, item, &encoded);
	const struct record copy = record_view(arena_copy(arena, encoded.bytes, encoded.size), encoded.size);
	uint64_t time = item->time;
	struct error cannot_fail;
	item_decode(recording, &copy, arena, item, &cannot_fail);
	item->time = time;
}
