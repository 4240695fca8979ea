#include "common/profile/profile.h"

#include <inttypes.h>
#include <stdio.h>

#include "common/base/text.h"
#include "common/base/units.h"
#include "common/perf/features.h"

struct profile_state {
	Note *note; // The current item's.
	bool must_restart;
	bool has_ended;
	ARRAY(struct profile_counter) counters; // The current sample's.
	struct table value_by_id;               // Each counter's last reading.
	struct table total_by_place;            // By event and CPU, where several counters may add up.
	struct short_text thread_name, process_name;
};

// perf record -k leaves one pair of clock readings among its features.
static void read_clock_feature(struct profile *profile)
{
	struct cursor in = feature_cursor(profile->recording, FEATURE_CLOCK_DATA);
	cursor_u32(&in); // The version.
	uint32_t clock = cursor_u32(&in);
	uint64_t realtime = cursor_u64(&in), time = cursor_u64(&in);
	if (in.overrun)
		return;
	profile->clocks.time = time;
	profile->clocks.realtime = realtime;
	profile->clocks.monotonic = clock == CLOCK_MONOTONIC ? time : 0;
	profile->clocks.monotonic_raw = clock == CLOCK_MONOTONIC_RAW ? time : 0;
	profile->clocks.boottime = clock == CLOCK_BOOTTIME ? time : 0;
}

static const char *missing_stages(const struct recording *recording)
{
	bool needs_unwinding = recording->kind == STREAM_RAW;
	ARRAY_EACH (event, &recording->events)
		needs_unwinding |= event_has_dumps(event);
	return needs_unwinding || recording->kind == STREAM_FOREIGN ? "unspool-unwind and unspool-symbolize"
								    : "unspool-symbolize";
}

bool profile_open(struct profile *profile, const struct endpoint *input, struct error *err)
{
	*profile = (struct profile){ .reader = stream_reader_open(input, err) };
	if (!profile->reader)
		return false;
	profile->recording = stream_reader_recording(profile->reader);
	if (profile->recording->kind != STREAM_SYMBOLIZED) {
		fail_misuse(err, "%s is not symbolized: pass it through %s first, or use unspool convert",
			    stream_reader_name(profile->reader), missing_stages(profile->recording));
		profile_deinit(profile);
		return false;
	}
	tables_init(&profile->tables);
	profile->spaces = spaces_create();
	profile->state = xcalloc(1, sizeof(*profile->state));
	read_clock_feature(profile);
	return true;
}

void profile_deinit(struct profile *profile)
{
	if (profile->state) {
		note_release(&profile->state->note);
		ARRAY_DEINIT(&profile->state->counters);
		table_deinit(&profile->state->value_by_id);
		table_deinit(&profile->state->total_by_place);
		free(profile->state);
		spaces_destroy(profile->spaces);
		tables_deinit(&profile->tables);
	}
	if (profile->reader)
		stream_reader_close(profile->reader);
	*profile = (struct profile){ 0 };
}

static const char *name_of_thread(const struct profile *profile, uint32_t tid, struct short_text *spare)
{
	const char *name = tid ? spaces_thread_name(profile->spaces, tid) : "swapper";
	if (name)
		return name;
	snprintf(spare->text, sizeof(spare->text), ":%" PRId32, (int32_t)tid);
	return spare->text;
}

static const struct event *event_of_counter(const struct recording *recording, const struct sample *sample,
					    size_t member, uint64_t id)
{
	if (id)
		return recording_event_by_id(recording, id);
	if (!(sample->event->attr.read_format & PERF_FORMAT_GROUP))
		return sample->event;
	size_t index = sample->event->leader + member;
	bool is_member = index < recording->events.count &&
			 recording->events.items[index].leader == sample->event->leader;
	return is_member ? &recording->events.items[index] : NULL;
}

static const struct profile_counter *read_counters(struct profile *profile, const struct sample *sample)
{
	struct profile_state *state = profile->state;
	state->counters.count = 0;
	for (size_t i = 0; i < sample->counter_count; i++) {
		struct counter counter = sample_counter(sample, i);
		const struct event *event = event_of_counter(profile->recording, sample, i, counter.id);
		uint64_t place = key_pair(event ? event->index : UINT32_MAX - i, sample->cpu);
		struct table_entry *last = table_put(&state->value_by_id, counter.id ? counter.id : ~place);
		uint64_t delta = counter.value >= last->number ? counter.value - last->number : 0;
		last->number = counter.value;
		uint64_t total = table_put(&state->total_by_place, place)->number += delta;
		ARRAY_PUSH(&state->counters, { event, total, delta });
	}
	return state->counters.items;
}

static bool read_sample(struct profile *profile, struct profile_item *item, struct error *err)
{
	struct profile_sample *sample = &item->sample;
	const struct sample *fields = &sample->fields;
	if (!sample_parse(profile->recording, &item->record, &sample->fields, err))
		return false;
	uint32_t waker_stack = fields->tail.flags & TAIL_OFF_CPU ? fields->off_cpu.waker_stack : 0;
	if (MAX(fields->tail.stack, waker_stack) >= profile->tables.nodes.count)
		return fail_damaged(err, "a sample names stack %" PRIu32 ", which is not defined",
				    MAX(fields->tail.stack, waker_stack));
	sample->thread_name = name_of_thread(profile, fields->tid, &profile->state->thread_name);
	sample->process_name = fields->pid == fields->tid
				       ? sample->thread_name
				       : name_of_thread(profile, fields->pid, &profile->state->process_name);
	sample->counters = read_counters(profile, fields);
	tally_add_sample(&profile->tally, fields);
	item->kind = ITEM_SAMPLE;
	item->time = fields->time;
	return true;
}

static bool read_sideband(struct profile *profile, struct profile_item *item, struct error *err)
{
	if (!sideband_parse(profile->recording, &item->record, &item->sideband, err))
		return false;
	if (item->sideband.type != PERF_RECORD_MMAP)
		spaces_apply(profile->spaces, &item->sideband, 0);
	tally_add_sideband(&profile->tally, &item->sideband);
	item->kind = ITEM_SIDEBAND;
	item->time = item->sideband.time;
	return true;
}

static bool read_note(struct profile *profile, struct profile_item *item, struct error *err)
{
	const Note *note = profile->state->note = note_parse(&item->record);
	if (!note)
		return fail_damaged(err, "unreadable note");
	if (note->body_case == UNSPOOL__NOTE__BODY_CLOCKS) {
		profile->clocks.time = note->time;
		profile->clocks.realtime = note->clocks->realtime;
		profile->clocks.monotonic = note->clocks->monotonic;
		profile->clocks.monotonic_raw = note->clocks->monotonic_raw;
		profile->clocks.boottime = note->clocks->boottime;
	}
	tally_add_note(&profile->tally, note);
	item->kind = ITEM_NOTE;
	item->note = note;
	item->time = note->time;
	return true;
}

static bool read_item(struct profile *profile, struct profile_item *item, struct error *err)
{
	item->kind = ITEM_OTHER;
	item->time = 0;
	switch (item->record.type) {
	case PERF_RECORD_SAMPLE:
		return read_sample(profile, item, err);
	case RECORD_DEFINITIONS:
		item->kind = ITEM_DEFINITIONS;
		return tables_decode(&profile->tables, item->record.bytes, item->record.size, err);
	case RECORD_RESTART:
		item->kind = ITEM_RESTART;
		profile->state->must_restart = true;
		return true;
	default:
		if (item->record.type < RECORD_FIRST_USER_TYPE)
			return read_sideband(profile, item, err);
		return !record_is_note(&item->record) || read_note(profile, item, err);
	}
}

static void release_item(struct profile *profile)
{
	struct profile_state *state = profile->state;
	if (state->note) {
		note_release(&state->note);
		state->note = NULL;
	}
	if (state->must_restart) {
		tables_deinit(&profile->tables);
		tables_init(&profile->tables);
		state->must_restart = false;
	}
}

static enum read_result end_profile(struct profile *profile)
{
	if (!profile->state->has_ended)
		profile->tally.skipped_records += stream_reader_skipped(profile->reader);
	profile->state->has_ended = true;
	return READ_END;
}

enum read_result profile_next(struct profile *profile, struct profile_item *out)
{
	release_item(profile);
	enum read_result result = stream_reader_next(profile->reader, &out->record);
	if (result != READ_RECORD)
		return result == READ_END ? end_profile(profile) : result;
	struct error err;
	if (!read_item(profile, out, &err)) {
		stream_reader_reject(profile->reader, &err);
		return end_profile(profile);
	}
	if (out->time && (!profile->first_time || out->time < profile->first_time))
		profile->first_time = out->time;
	profile->last_time = MAX(profile->last_time, out->time);
	return READ_RECORD;
}
