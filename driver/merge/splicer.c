#include "driver/merge/splicer.h"

#include "common/stream/warnings.h"

static void write_encoded(struct splicer *splicer)
{
	stream_writer_write(splicer->writer, splicer->encoded.bytes, splicer->encoded.size);
	splicer->encoded.size = 0;
}

static void write_item(struct splicer *splicer, const struct item *item)
{
	item_encode(splicer->recording, item, &splicer->encoded);
	write_encoded(splicer);
}

static void write_note(struct splicer *splicer, const Note *note)
{
	write_item(splicer, &(struct item){ ITEM_NOTE, .note = note });
}

void splicer_begin_input(struct splicer *splicer, const struct profile *input, const event_matches *matches,
			 bool continues_clock)
{
	if (splicer->input)
		write_item(splicer, &(struct item){ ITEM_RESTART });
	splicer->input = input;
	splicer->matches = matches;
	splicer->continues_clock = continues_clock;
	splicer->has_time = false;
}

// An input begins with a snapshot of its own clocks, even an empty one, or those before it would still apply.
static void write_first_clocks(struct splicer *splicer, uint64_t time)
{
	if (!splicer->input->clocks.realtime && !splicer->has_written_clocks)
		return;
	Unspool__Clocks clocks = clocks_message_at(&splicer->input->clocks, time);
	write_note(splicer,
		   &NOTE_OF(CLOCKS, .has_time = true, .time = time + splicer->shift_ns, .clocks = &clocks));
}

static void warn_of_overlap(struct splicer *splicer)
{
	warning_raise(
		WARNING_UNLIKE_INPUTS,
		"files of one machine overlap in time, and are laid end to end; a sample that is in several counts each time");
	warnings_encode_raised(splicer->recording, &splicer->encoded);
	write_encoded(splicer);
}

// Enough that a wait of a moved input is not taken to continue one of the input before it.
enum { GAP_BEFORE_MOVED_INPUT_NS = 1000 };

static uint64_t merged_time(struct splicer *splicer, uint64_t time)
{
	if (!time)
		return 0;
	bool fits = splicer->continues_clock && time + splicer->shift_ns >= splicer->last_time;
	if (!splicer->has_time && splicer->last_time && !fits) {
		splicer->shift_ns = splicer->last_time + GAP_BEFORE_MOVED_INPUT_NS - time;
		if (splicer->continues_clock)
			warn_of_overlap(splicer);
	}
	struct item boundary;
	if (rotation_cuts_before(&splicer->rotation, time + splicer->shift_ns, &boundary))
		write_item(splicer, &boundary);
	if (!splicer->has_time)
		write_first_clocks(splicer, time);
	splicer->has_time = true;
	splicer->has_written_clocks |= splicer->input->clocks.realtime != 0;
	splicer->last_time = MAX(splicer->last_time, time + splicer->shift_ns);
	return time + splicer->shift_ns;
}

static const struct event *merged_event(const struct splicer *splicer, const struct event *event)
{
	return &splicer->recording->events.items[event ? splicer->matches->items[event->index].index : 0];
}

// A merged event has a single counter, which adds up the increases of all those that it stands for.
static void merge_counters(struct splicer *splicer, struct sample *sample)
{
	splicer->counters.count = splicer->read_block.size = 0;
	for (size_t i = 0; i < sample->counter_count; i++) {
		if (!sample->counters[i].event)
			continue;
		const struct event *event = merged_event(splicer, sample->counters[i].event);
		uint64_t total = table_put(&splicer->counter_totals, event->index)->number +=
			sample->counters[i].delta;
		ARRAY_PUSH(&splicer->counters, { event_first_id(event), total });
	}
	if (sample->event->attr.sample_type & PERF_SAMPLE_READ)
		buffer_append_u64(&splicer->read_block, splicer->counters.count);
	ARRAY_EACH (counter, &splicer->counters) {
		buffer_append_u64(&splicer->read_block, counter->value);
		buffer_append_u64(&splicer->read_block, counter->id);
	}
	sample->counters = splicer->counters.items;
	sample->counter_count = splicer->counters.count;
	sample->opaque.read_block = (struct bytes){ splicer->read_block.bytes, splicer->read_block.size };
}

// A tracepoint's payload begins with the tracepoint's number.
static void renumber_payload(struct splicer *splicer, struct sample *sample)
{
	uint16_t number = (uint16_t)sample->event->attr.config;
	if (sample->event->attr.type != PERF_TYPE_TRACEPOINT || sample->payload.size < sizeof(number))
		return;
	splicer->payload.size = 0;
	buffer_append(&splicer->payload, sample->payload.start, sample->payload.size);
	sample->payload.start = memcpy(splicer->payload.bytes, &number, sizeof(number));
}

static void splice_sample(struct splicer *splicer, struct item *item, uint64_t time)
{
	struct sample *sample = item_change_sample(item);
	if (!splicer->matches->items[sample->event->index].has_payload)
		sample->payload.size = 0;
	sample->event = merged_event(splicer, sample->event);
	sample->time = time;
	sample->user = (struct user_state){ 0 };
	sample->opaque = (struct opaque_fields){ event_first_id(sample->event), .misc = sample->opaque.misc };
	merge_counters(splicer, sample);
	renumber_payload(splicer, sample);
	write_item(splicer, item);
}

// perf closes a recording with totals that repeat its LOST records. In the merged stream they would be set
// against those of other inputs too, so they are dropped, and splicer_end_input writes what they add.
static void splice_sideband(struct splicer *splicer, const struct item *item, uint64_t time)
{
	if (sideband_is_closing_total(&item->sideband))
		return;
	struct sideband moved = item->sideband;
	moved.event = merged_event(splicer, moved.event);
	moved.time = time;
	sideband_encode_moved(&item->record, item->sideband.event, &moved, &splicer->encoded);
	write_encoded(splicer);
}

static void splice_note(struct splicer *splicer, Note note, uint64_t time)
{
	Unspool__Counts counts;
	if (note.body_case == UNSPOOL__NOTE__BODY_COUNTS) {
		counts = *note.counts;
		counts.has_event &= counts.event < splicer->matches->count;
		counts.event = counts.has_event ? splicer->matches->items[counts.event].index : 0;
		note.counts = &counts;
	}
	Unspool__CounterTotals totals;
	if (note.body_case == UNSPOOL__NOTE__BODY_COUNTER_TOTALS) {
		totals = *note.counter_totals;
		if (totals.event >= splicer->matches->count)
			return;
		totals.event = splicer->matches->items[totals.event].index;
		note.counter_totals = &totals;
	}
	note.time = time;
	if (note.body_case != UNSPOOL__NOTE__BODY_BOUNDARY)
		write_note(splicer, &note);
}

void splicer_write(struct splicer *splicer, struct item *item)
{
	uint64_t time = merged_time(splicer, item->time);
	if (item->kind == ITEM_SAMPLE)
		splice_sample(splicer, item, time);
	else if (item->kind == ITEM_SIDEBAND)
		splice_sideband(splicer, item, time);
	else if (item->kind == ITEM_NOTE)
		splice_note(splicer, *item->note, time);
	else if (item->kind != ITEM_OTHER) // perf's own records describe the file that they were in.
		write_item(splicer, item);
}

void splicer_end_input(struct splicer *splicer)
{
	Unspool__Counts counts = UNSPOOL__COUNTS__INIT;
	counts.lost_kernel = splicer->input->tally.closing_losses_unmatched;
	counts.skipped_records = stream_reader_skipped(splicer->input->reader);
	counts.has_lost_kernel = counts.has_skipped_records = true;
	if (counts.lost_kernel || counts.skipped_records)
		write_note(splicer, &NOTE_OF(COUNTS, .counts = &counts));
}
