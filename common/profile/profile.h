// A symbolized stream as writers and reports see it: the state so far, and one item for each record.
#pragma once

#include "common/process/spaces.h"
#include "common/profile/tables.h"
#include "common/stream/reader.h"
#include "common/stream/tally.h"

struct profile {
	const struct recording *recording;
	struct tables tables;
	struct spaces *spaces;          // For its threads. The mappings that stacks use are in the tables.
	struct tally tally;             // From the start of the stream.
	uint64_t first_time, last_time; // Of all timed items so far.
	// The latest clock snapshot: the recording's time, and the others then. All 0 if there is none.
	struct clock_snapshot {
		uint64_t time, realtime, monotonic, monotonic_raw, boottime;
	} clocks;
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

// Waits for the next item. Returns false at the end, or once the stage is interrupted.
bool profile_await(struct profile *profile, struct item *out);
