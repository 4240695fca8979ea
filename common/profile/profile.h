// A symbolized stream as writers and reports see it: the state so far, and one item for each record.
#pragma once

#include "common/model/counter_times.h"
#include "common/process/spaces.h"
#include "common/profile/tables.h"
#include "common/stream/reader.h"
#include "common/stream/tally.h"
#include "common/stream/warnings.h"

// What is known of an event's counters beyond what its samples say, from the start of the stream.
struct event_totals {
	struct counter_times times;
	bool has_count; // Capture read the total itself, since the kernel could not put counts into samples.
	uint64_t count;
	uint64_t samples;
};

// The recording's time at some moment, and the other clocks then. All 0 if there is none.
struct clock_snapshot {
	uint64_t time, realtime, monotonic, monotonic_raw, boottime;
};

static inline uint64_t clocks_realtime_at(const struct clock_snapshot *clocks, uint64_t record_time)
{
	return clocks->realtime + (record_time - clocks->time);
}

// What a snapshot at another record time would hold.
Unspool__Clocks clocks_message_at(const struct clock_snapshot *clocks, uint64_t record_time);

// Returns the leaf itself if its stack has only kernel frames.
static inline uint32_t innermost_user_node(const struct tables *tables, uint32_t leaf)
{
	for (uint32_t node = leaf; node; node = tables->nodes.items[node].caller) {
		uint32_t module = tables->locations.items[tables->nodes.items[node].location].module;
		if (tables->modules.items[module].kind != MODULE_KERNEL)
			return node;
	}
	return leaf;
}

// Tells a sample's counters apart by event and CPU.
static inline uint64_t counter_place(const struct sample *sample, size_t member)
{
	const struct event *event = sample->counters[member].event;
	return key_pair(event ? event->index : UINT32_MAX - (uint32_t)member, sample->cpu);
}

struct profile {
	const struct recording *recording;
	struct tables tables;
	struct spaces *spaces;             // For its threads. The mappings that stacks use are in the tables.
	struct tally tally;                // From the start of the stream.
	struct warnings warnings;          // Likewise.
	struct event_totals *event_totals; // By event.
	uint64_t first_time, last_time;    // Of all timed items so far.
	struct clock_snapshot clocks;      // The latest.
	struct stream_reader *reader;

	// Private.
	bool must_restart, has_ended;
	struct table value_by_id;    // Each counter's last reading.
	struct table total_by_place; // By event and CPU, where several counters may add up.
	struct arena names;
};

// Fails, naming the missing stage, if the stream is not symbolized.
bool profile_open(struct profile *profile, const struct endpoint *input, struct error *err);
void profile_deinit(struct profile *profile);

// As stream_reader_next_item. The profile already reflects the item, except that a RESTART empties the tables
// only before the next one. A sample has its names, its counters' totals, and nodes that are in the tables.
enum read_result profile_next(struct profile *profile, struct item *out);

// The second half of profile_next, for a caller that reads profile->reader itself and hands the items on
// later. If one is damaged, it returns false and the stream ends.
bool profile_follow(struct profile *profile, struct item *item);

// Scales a sum of the event's periods or counts, if the kernel multiplexed it. Call it once the sum is
// complete, since the ratio comes in the stream after the samples.
static inline uint64_t profile_scale(const struct profile *profile, uint32_t event_index, uint64_t sum)
{
	return counter_scale(profile->event_totals[event_index].times, sum);
}

// Waits for the next item. Returns false at the end, or once the stage is interrupted.
bool profile_await(struct profile *profile, struct item *out);
