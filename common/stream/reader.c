#include "common/stream/reader.h"

#include <inttypes.h>
#include <stdio.h>

#include "common/base/units.h"
#include "common/perf/framing.h"
#include "common/perf/limits.h"
#include "common/stream/input.h"
#include "common/stream/warnings.h"

// perf describes the recording before it lists what is running, so beyond this much of the latter the
// preamble is taken to be over.
#define MAX_EARLY_BYTES (4 * MIB)

enum { LAST_KERNEL_TYPE = RECORD_CALLCHAIN_DEFERRED };

struct early_record {
	size_t start, size; // In early_bytes.
	uint64_t offset;    // In the stream.
};

struct stream_reader {
	struct input input;
	struct recording recording;

	// The ordinary records of the preamble.
	ARRAY(struct early_record) early;
	struct buffer early_bytes;
	size_t early_delivered;

	// Where the record last delivered came from.
	const struct input_part *part;
	uint64_t offset;

	struct buffer padded;
	struct arena arena;
	ARRAY(struct frame) outer_frames; // Of the next sample.
	enum stack_end outer_end;
	uint64_t skipped;
	bool has_ended;
	struct ending ending;
};

static void describe_damage(const struct stream_reader *reader, const char *name, const char *damage,
			    uint64_t offset, char *out, size_t out_size)
{
	snprintf(out, out_size, "%s %s at byte %" PRIu64 "%s", name, damage, offset,
		 reader->input.is_compressed ? " of the decompressed data" : "");
}

// The first cause of a bad ending is the one that is told.
static void note_damage(struct stream_reader *reader, const char *name, const char *damage, uint64_t offset)
{
	struct ending *ending = &reader->ending;
	if (ending->outcome != UNSPOOL__END__OUTCOME__COMPLETE)
		return;
	ending->outcome = UNSPOOL__END__OUTCOME__DAMAGED_INPUT;
	describe_damage(reader, name, damage, offset, ending->reason, sizeof(ending->reason));
}

static enum read_result peek_part(struct input_part *entry)
{
	enum read_result result = entry->is_waiting ? READ_RECORD : record_reader_next(&entry->records);
	entry->is_waiting = result == READ_RECORD;
	return result;
}

static bool ends_foreign_preamble(const struct stream_reader *reader, const struct record *record)
{
	return record->type == PERF_RECORD_SAMPLE || record->type == RECORD_FINISHED_ROUND ||
	       record->type == RECORD_FINISHED_INIT || reader->input.has_file_header ||
	       reader->early_bytes.size + record->size > MAX_EARLY_BYTES;
}

static void keep_early(struct stream_reader *reader, const struct record_reader *part)
{
	ARRAY_PUSH(&reader->early,
		   (struct early_record){ reader->early_bytes.size, part->record.size, part->record_offset });
	buffer_append(&reader->early_bytes, part->record.bytes, part->record.size);
}

// A preamble of ours has no ordinary record, so one that has may be the whole of a foreign recording.
static bool check_preamble_end(const struct stream_reader *reader, struct error *err)
{
	const struct input *input = &reader->input;
	if (input->has_file_header || reader->early.count)
		return true;
	if (input->queue)
		return fail_silently(err);
	const struct record_reader *part = &input->parts.items[0].records;
	char cause[sizeof(err->message)];
	describe_damage(reader, input->name, part->damage[0] ? part->damage : DAMAGE_CUT_SHORT,
			part->record_offset, cause, sizeof(cause));
	return fail_damaged(err, "%s, before its first sample", cause);
}

static bool read_preamble(struct stream_reader *reader, struct preamble *preamble, struct error *err)
{
	struct input_part *first = reader->input.parts.items;
	const struct record *record = &first->records.record;
	while (!preamble->announcement) {
		enum read_result result = peek_part(first);
		if (result == READ_END)
			return check_preamble_end(reader, err);
		if (result == READ_WAIT) {
			if (!input_wait(&reader->input, err))
				return false;
			continue;
		}
		if (record_describes_recording(record)) {
			if (!preamble_absorb(preamble, record, err))
				return error_prefix(err, "cannot read %s beyond byte %" PRIu64, first->name,
						    first->records.record_offset);
		} else if (ends_foreign_preamble(reader, record)) {
			return true;
		} else {
			keep_early(reader, &first->records);
		}
		first->is_waiting = false;
	}
	return true;
}

// A pipe may be fed by a running `perf record`, unless it holds a finished file. A queue is live if capture
// fills it, or if the stage that does says so.
static bool is_live(const struct input *input, const struct recording *recording)
{
	if (input->queue)
		return recording->kind == STREAM_RAW || recording->is_live;
	bool is_saved_profile = input->is_compressed && recording->kind == STREAM_SYMBOLIZED;
	return !input->total_bytes && !input->has_file_header && !is_saved_profile;
}

struct stream_reader *stream_reader_open(const struct endpoint *input, struct error *err)
{
	struct stream_reader *reader = xcalloc(1, sizeof(*reader));
	SCOPED(preamble_deinit) struct preamble preamble = { .recording = &reader->recording };
	if (input_open(&reader->input, input, &preamble, err) && read_preamble(reader, &preamble, err) &&
	    (preamble_finish(&preamble, err) || error_prefix(err, "cannot read %s", reader->input.name))) {
		reader->part = reader->input.parts.items;
		reader->recording.is_live = is_live(&reader->input, &reader->recording);
		return reader;
	}
	stream_reader_close(reader);
	return NULL;
}

void stream_reader_close(struct stream_reader *reader)
{
	if (!reader)
		return;
	input_close(&reader->input);
	recording_deinit(&reader->recording);
	ARRAY_DEINIT(&reader->early);
	buffer_deinit(&reader->early_bytes);
	buffer_deinit(&reader->padded);
	arena_deinit(&reader->arena);
	ARRAY_DEINIT(&reader->outer_frames);
	free(reader);
}

static uint64_t record_time(const struct recording *recording, const struct record *record)
{
	struct error ignored; // Whoever takes the record will find the same fault.
	struct sample_layout sample;
	struct sideband sideband;
	if (record->type == PERF_RECORD_SAMPLE)
		return sample_scan(recording, record, &sample, &ignored) ? sample.time : 0;
	return sideband_parse(recording, record, &sideband, &ignored) ? sideband.time : 0;
}

// The files of a directory are regular, so they never wait. Returns NULL when all have ended.
static struct input_part *earliest_part(struct stream_reader *reader)
{
	struct input_part *earliest = NULL;
	ARRAY_EACH (entry, &reader->input.parts) {
		if (!entry->is_waiting && peek_part(entry) == READ_RECORD)
			entry->time = record_time(&reader->recording, &entry->records.record);
		if (entry->is_waiting && (!earliest || entry->time < earliest->time))
			earliest = entry;
	}
	return earliest;
}

static bool next_early_record(struct stream_reader *reader, struct record *out)
{
	if (reader->early_delivered < reader->early.count) {
		const struct early_record *early = &reader->early.items[reader->early_delivered++];
		*out = record_view(reader->early_bytes.bytes + early->start, early->size);
		reader->offset = early->offset;
		return true;
	}
	ARRAY_DEINIT(&reader->early);
	buffer_deinit(&reader->early_bytes);
	return false;
}

static enum read_result next_record(struct stream_reader *reader, struct record *out)
{
	if (reader->early.count && next_early_record(reader, out))
		return READ_RECORD;
	struct input_part *entry =
		reader->input.parts.count > 1 ? earliest_part(reader) : reader->input.parts.items;
	enum read_result result = entry ? peek_part(entry) : READ_END;
	if (result == READ_RECORD) {
		entry->is_waiting = false;
		*out = entry->records.record;
		reader->part = entry;
		reader->offset = entry->records.record_offset;
	}
	return result;
}

static void find_ending(struct stream_reader *reader)
{
	const struct input *input = &reader->input;
	reader->has_ended = true;
	if (input->queue) {
		reader->ending.outcome = UNSPOOL__END__OUTCOME__STAGE_FAILED;
		snprintf(reader->ending.reason, sizeof(reader->ending.reason),
			 "an earlier stage ended unexpectedly");
		return;
	}
	// An unfinished file is likely to end within a record, but that it is unfinished says more.
	const struct record_reader *first = &input->parts.items[0].records;
	if (input->damage[0] && (!first->damage[0] || first->is_cut_short))
		note_damage(reader, input->name, input->damage,
			    first->damage[0] ? first->record_offset : input->damage_offset);
	ARRAY_EACH (entry, &input->parts)
		if (entry->records.damage[0])
			note_damage(reader, entry->name, entry->records.damage, entry->records.record_offset);
	if (reader->recording.kind != STREAM_FOREIGN && !reader->ending.is_announced)
		note_damage(reader, input->name, DAMAGE_CUT_SHORT, first->record_offset);
}

static void end_at_record(struct stream_reader *reader, const char *cause)
{
	SCOPED_FREE char *damage = xasprintf("is damaged (%s)", cause);
	note_damage(reader, reader->part->name, damage, reader->offset);
	reader->has_ended = true;
}

// Anything but a queue is read on after its End, so that a checksum is checked and nothing goes unnoticed.
static void take_end(struct stream_reader *reader, const Unspool__End *end)
{
	bool is_known = (unsigned)end->outcome <= UNSPOOL__END__OUTCOME__STAGE_FAILED;
	reader->ending.outcome = is_known ? end->outcome : UNSPOOL__END__OUTCOME__STAGE_FAILED;
	snprintf(reader->ending.reason, sizeof(reader->ending.reason), "%s", end->reason ? end->reason : "");
	reader->ending.is_announced = true;
	reader->has_ended = reader->input.queue != NULL;
}

enum record_action { DELIVER, ABSORB, SKIP };

static enum record_action judge_note(struct stream_reader *reader, const struct record *record)
{
	if (reader->recording.kind == STREAM_FOREIGN)
		return SKIP;
	arena_reset(&reader->arena);
	const Note *note = note_parse(record, &reader->arena);
	if (!note) {
		end_at_record(reader, "a note cannot be decoded");
		return ABSORB;
	}
	switch (note->body_case) {
	case UNSPOOL__NOTE__BODY_END:
		take_end(reader, note->end);
		return ABSORB;
	case UNSPOOL__NOTE__BODY_ANNOUNCEMENT:
	case UNSPOOL__NOTE__BODY_EVENT_IDS:
	case UNSPOOL__NOTE__BODY_FEATURE_PART:
		return SKIP;
	default:
		return DELIVER;
	}
}

static enum record_action judge(struct stream_reader *reader, const struct record *record)
{
	if (reader->ending.is_announced) {
		end_at_record(reader, "more follows its end");
		return ABSORB;
	}
	if (record->type <= LAST_KERNEL_TYPE)
		return record->type ? DELIVER : SKIP;
	switch (record->type) {
	case RECORD_FINISHED_INIT:
		return ABSORB;
	case RECORD_FINISHED_ROUND: // In a directory it would speak for one file only.
		return reader->input.parts.count > 1 ? ABSORB : DELIVER;
	case RECORD_EVENT_UPDATE:
		return record_is_note(record) ? judge_note(reader, record) : DELIVER;
	case RECORD_DEFINITIONS:
	case RECORD_RESTART:
		return reader->recording.kind == STREAM_SYMBOLIZED ? DELIVER : SKIP;
	default:
		return record->type >= RECORD_BUILD_ID && record->type <= RECORD_TIME_CONV ? DELIVER : SKIP;
	}
}

// Some of perf's own records have odd sizes, which would misalign all that is written after them.
static void pad_record(struct stream_reader *reader, struct record *record)
{
	reader->padded.size = 0;
	buffer_append(&reader->padded, record->bytes, record->size);
	if (record_finish(&reader->padded, 0))
		*record = record_view(reader->padded.bytes, reader->padded.size);
}

enum read_result stream_reader_next(struct stream_reader *reader, struct record *out)
{
	while (!reader->has_ended) {
		enum read_result result = next_record(reader, out);
		if (result == READ_WAIT)
			return READ_WAIT;
		if (result == READ_END) {
			find_ending(reader);
			break;
		}
		enum record_action verdict = judge(reader, out);
		reader->skipped += verdict == SKIP;
		if (verdict != DELIVER)
			continue;
		if (out->size % 8 && out->type >= RECORD_FIRST_USER_TYPE && out->type != RECORD_AUXTRACE &&
		    out->type != RECORD_DEFINITIONS)
			pad_record(reader, out);
		return READ_RECORD;
	}
	return READ_END;
}

static bool take_outer_frames(struct stream_reader *reader, const Unspool__OuterFrames *outer,
			      struct error *err)
{
	struct frame frame;
	for (size_t at = 0; at + sizeof(frame) <= outer->frames.len; at += sizeof(frame)) {
		memcpy(&frame, outer->frames.data + at, sizeof(frame));
		if (frame.kind > FRAME_UNKNOWN || frame.is_return_address > 1 ||
		    outer->end >= STACK_END_COUNT)
			return fail_damaged(err, "a stack's outer frames make no sense");
		ARRAY_PUSH(&reader->outer_frames, frame);
	}
	reader->outer_end = outer->end;
	return reader->outer_frames.count <= MAX_STACK_FRAMES ||
	       fail_damaged(err, "a stack has more than the limit of %d frames", MAX_STACK_FRAMES);
}

static void join_outer_frames(struct stream_reader *reader, struct stack *stack)
{
	size_t inner = stack->depth * sizeof(struct frame),
	       outer = reader->outer_frames.count * sizeof(struct frame);
	uint8_t *frames = arena_take(&reader->arena, inner + outer);
	memcpy(inner ? mempcpy(frames, stack->frames, inner) : frames, reader->outer_frames.items, outer);
	stack->frames = (struct frame *)frames;
	stack->depth += (uint32_t)reader->outer_frames.count;
	stack->end = reader->outer_end;
	reader->outer_frames.count = 0;
}

enum read_result stream_reader_next_item(struct stream_reader *reader, struct item *out)
{
	enum read_result result;
	for (struct record record = { 0 }; (result = stream_reader_next(reader, &record)) == READ_RECORD;) {
		struct error err;
		arena_reset(&reader->arena);
		bool is_sound = item_decode(&reader->recording, &record, &reader->arena, out, &err);
		if (is_sound && !item_is_note(out, UNSPOOL__NOTE__BODY_OUTER_FRAMES)) {
			if (out->kind == ITEM_SAMPLE && reader->outer_frames.count)
				join_outer_frames(reader, &item_change_sample(out)->stack);
			break;
		}
		if (!is_sound || !take_outer_frames(reader, out->note->outer_frames, &err))
			stream_reader_reject(reader, &err);
	}
	return result;
}

void stream_reader_encode_end(const struct stream_reader *reader, const struct ending *ending,
			      struct buffer *out)
{
	Unspool__Counts counts = MESSAGE(unspool__counts, WITH(skipped_records, reader->skipped));
	if (reader->skipped)
		note_encode(&reader->recording, &NOTE_OF(COUNTS, .counts = &counts), out);
	warnings_encode_raised(&reader->recording, out);
	note_encode_end(&reader->recording, ending->outcome, ending->reason, out);
}

void stream_reader_reject(struct stream_reader *reader, const struct error *cause)
{
	end_at_record(reader, cause->message);
}

const struct recording *stream_reader_recording(const struct stream_reader *reader)
{
	return &reader->recording;
}

const char *stream_reader_name(const struct stream_reader *reader)
{
	return reader->input.name;
}

int stream_reader_fd(const struct stream_reader *reader)
{
	return reader->input.parts.items[0].records.window.source->fd;
}

uint64_t stream_reader_skipped(const struct stream_reader *reader)
{
	return reader->skipped;
}

const struct ending *stream_reader_ending(const struct stream_reader *reader)
{
	return &reader->ending;
}

bool ending_is_complete(const struct ending *ending, struct error *err)
{
	if (ending->outcome == UNSPOOL__END__OUTCOME__DAMAGED_INPUT)
		return fail_damaged(err, "%s", ending->reason);
	return ending->outcome == UNSPOOL__END__OUTCOME__COMPLETE || fail(err, "%s", ending->reason);
}

size_t stream_reader_regions(const struct stream_reader *reader, const struct region **regions)
{
	*regions = reader->input.regions.items;
	return reader->input.regions.count;
}

struct queue_reader *stream_reader_queue(const struct stream_reader *reader)
{
	return reader->input.queue;
}

void stream_reader_progress(const struct stream_reader *reader, uint64_t *done, uint64_t *total)
{
	*total = reader->input.total_bytes;
	*done = 0;
	ARRAY_EACH (entry, &reader->input.parts)
		*done += entry->raw->bytes_given;
	if (reader->has_ended)
		*done = MAX(*done, *total);
}
