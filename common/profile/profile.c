#include "common/profile/profile.h"

#include <inttypes.h>
#include <poll.h>

#include "common/base/units.h"
#include "common/perf/features.h"
#include "common/process/thread_names.h"
#include "common/stream/interrupt.h"

enum { WAIT_MS = 250 }; // In case a signal comes just before the wait.

Unspool__Clocks clocks_message_at(const struct clock_snapshot *clocks, uint64_t record_time)
{
	uint64_t shift = record_time - clocks->time;
	Unspool__Clocks message = UNSPOOL__CLOCKS__INIT;
#define SHIFT_CLOCK(name) (message.has_##name = clocks->name != 0, message.name = clocks->name + shift)
	SHIFT_CLOCK(realtime);
	SHIFT_CLOCK(monotonic);
	SHIFT_CLOCK(monotonic_raw);
	SHIFT_CLOCK(boottime);
#undef SHIFT_CLOCK
	return message;
}

static void read_clock_feature(struct profile *profile)
{
	const struct clock_data data = feature_clock_data(profile->recording);
	profile->clocks.time = data.time;
	profile->clocks.realtime = data.realtime;
	profile->clocks.monotonic = data.clock_id == CLOCK_MONOTONIC ? data.time : 0;
	profile->clocks.monotonic_raw = data.clock_id == CLOCK_MONOTONIC_RAW ? data.time : 0;
	profile->clocks.boottime = data.clock_id == CLOCK_BOOTTIME ? data.time : 0;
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
	profile->event_totals = xcalloc(profile->recording->events.count + 1, sizeof(*profile->event_totals));
	read_clock_feature(profile);
	return true;
}

void profile_deinit(struct profile *profile)
{
	table_deinit(&profile->value_by_id);
	table_deinit(&profile->total_by_place);
	arena_deinit(&profile->names);
	warnings_deinit(&profile->warnings);
	free(profile->event_totals);
	if (profile->spaces) {
		spaces_destroy(profile->spaces);
		tables_deinit(&profile->tables);
	}
	if (profile->reader)
		stream_reader_close(profile->reader);
	*profile = (struct profile){ 0 };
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

static void follow_counters(struct profile *profile, struct sample *sample)
{
	for (size_t i = 0; i < sample->counter_count; i++) {
		struct counter *counter = &sample->counters[i];
		counter->event = event_of_counter(profile->recording, sample, i, counter->id);
		uint64_t place = counter_place(sample, i);
		struct table_entry *last = table_put(&profile->value_by_id, counter->id ?: ~place);
		counter->delta = counter->value - MIN(counter->value, last->number);
		last->number = counter->value;
		counter->total = table_put(&profile->total_by_place, place)->number += counter->delta;
	}
}

static bool follow_sample(struct profile *profile, struct sample *sample, struct error *err)
{
	uint32_t highest = sample_highest_node(sample);
	if (highest >= profile->tables.nodes.count)
		return fail_damaged(err, "a sample names stack %" PRIu32 ", which is not defined", highest);
	arena_reset(&profile->names);
	sample->thread_name = thread_display_name(profile->spaces, sample->tid, &profile->names);
	sample->process_name = sample->pid == sample->tid
				       ? sample->thread_name
				       : thread_display_name(profile->spaces, sample->pid, &profile->names);
	follow_counters(profile, sample);
	profile->event_totals[sample->event->index].samples++;
	return true;
}

static void follow_totals(struct profile *profile, const Unspool__CounterTotals *increase)
{
	if (increase->event >= profile->recording->events.count)
		return;
	struct event_totals *totals = &profile->event_totals[increase->event];
	totals->times.enabled_ns += increase->enabled_ns;
	totals->times.running_ns += increase->running_ns;
	totals->has_count |= increase->has_count;
	totals->count += increase->count;
}

static bool follow_item(struct profile *profile, struct item *item, struct error *err)
{
	if (item->kind == ITEM_SAMPLE)
		return follow_sample(profile, &item->sample, err);
	if (item->kind == ITEM_DEFINITIONS)
		return tables_decode(&profile->tables, item->record.bytes, item->record.size, err);
	if (item->kind == ITEM_SIDEBAND && item->sideband.type != PERF_RECORD_MMAP)
		spaces_apply(profile->spaces, &item->sideband, 0);
	if (item->kind == ITEM_NOTE)
		warnings_add_note(&profile->warnings, item->note);
	if (item_is_note(item, UNSPOOL__NOTE__BODY_COUNTER_TOTALS))
		follow_totals(profile, item->note->counter_totals);
	if (item_is_note(item, UNSPOOL__NOTE__BODY_CLOCKS)) {
		const Unspool__Clocks *clocks = item->note->clocks;
		profile->clocks = (struct clock_snapshot){ item->time, clocks->realtime, clocks->monotonic,
							   clocks->monotonic_raw, clocks->boottime };
	}
	return true;
}

bool profile_follow(struct profile *profile, struct item *item)
{
	if (profile->must_restart) {
		tables_deinit(&profile->tables);
		tables_init(&profile->tables);
	}
	profile->must_restart = item->kind == ITEM_RESTART;
	struct error err;
	if (!follow_item(profile, item, &err)) {
		stream_reader_reject(profile->reader, &err);
		return false;
	}
	tally_add(&profile->tally, item);
	if (item->time && (!profile->first_time || item->time < profile->first_time))
		profile->first_time = item->time;
	profile->last_time = MAX(profile->last_time, item->time);
	return true;
}

enum read_result profile_next(struct profile *profile, struct item *out)
{
	enum read_result result = stream_reader_next_item(profile->reader, out);
	if (result == READ_RECORD && !profile_follow(profile, out))
		result = READ_END;
	if (result == READ_END && !profile->has_ended)
		profile->tally.skipped_records += stream_reader_skipped(profile->reader);
	profile->has_ended = result == READ_END;
	return result;
}

bool profile_await(struct profile *profile, struct item *out)
{
	enum read_result result = READ_END;
	while (!stage_interrupted && (result = profile_next(profile, out)) == READ_WAIT)
		poll(&(struct pollfd){ stream_reader_fd(profile->reader), POLLIN }, 1, WAIT_MS);
	return result == READ_RECORD;
}
