#include "common/perf/note.h"

#include "common/perf/framing.h"

// The kind of an EVENT_UPDATE that holds a note. An event id, a u64 size and the message follow it.
#define NOTE_KIND UINT64_C(0x6c6f6f70736e75) // "unspool"

bool record_is_note(const struct record *record)
{
	if (record->type != RECORD_EVENT_UPDATE)
		return false;
	struct cursor in = record_fields(record);
	return cursor_u64(&in) == NOTE_KIND;
}

static void *allocate(void *arena, size_t size)
{
	return arena_take(arena, size);
}

static void leave_to_arena(void *arena, void *bytes)
{
	(void)arena, (void)bytes;
}

Note *note_parse(const struct record *record, struct arena *arena)
{
	struct cursor in = record_fields(record);
	cursor_take(&in, 2, sizeof(uint64_t));
	uint64_t size = cursor_u64(&in);
	const uint8_t *message = cursor_take(&in, size, 1);
	return in.overrun ? NULL
			  : unspool__note__unpack(&(ProtobufCAllocator){ allocate, leave_to_arena, arena },
						  size, message);
}

bool note_encode(const struct recording *recording, const Note *note, struct buffer *out)
{
	size_t size = unspool__note__get_packed_size(note);
	size_t start = record_begin(out, RECORD_EVENT_UPDATE, 0);
	buffer_append_u64(out, NOTE_KIND);
	buffer_append_u64(out, recording->events.count ? event_first_id(recording->events.items) : 0);
	buffer_append_u64(out, size);
	unspool__note__pack(note, buffer_extend(out, size));
	return record_finish(out, start);
}

void note_encode_end(const struct recording *recording, Unspool__End__Outcome outcome, const char *reason,
		     struct buffer *out)
{
	Unspool__End end = MESSAGE(unspool__end, WITH(outcome, outcome),
				   .reason = reason && *reason ? (char *)reason : NULL);
	note_encode(recording, &NOTE_OF(END, .end = &end), out);
}
