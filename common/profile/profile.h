// A symbolized stream as writers and reports see it: the state so far, and one item for each record.
#pragma once

#include "common/process/spaces.h"
#include "common/profile/tables.h"
#include "common/stream/reader.h"
#include "common/stream/tally.h"

struct profile_counter {
	const struct event *event; // NULL if the sample does not tell.
	uint64_t total;            // The running total of this event's counter on this CPU.
	uint64_t delta;            // Since the group's previous sample there.
};

struct profile_sample {
	struct sample fields;     // The stack is fields.tail.stack, a checked node number.
	const char *thread_name;  // Never NULL: "swapper" for tid 0, ":TID" if unknown. Untrusted bytes.
	const char *process_name; // The name of the main thread, likewise.
	const struct profile_counter *counters; // fields.counter_count of them, the leader first.
};

enum item_kind {
	ITEM_SAMPLE,
	ITEM_SIDEBAND,
	ITEM_NOTE,
	ITEM_DEFINITIONS, // The tables have grown.
	ITEM_RESTART, // Delivered while the old tables still stand; they are emptied before the next item.
	ITEM_OTHER,   // FINISHED_ROUND, and perf's records that are only passed on.
};

// Borrowed until the next item.
struct profile_item {
	enum item_kind kind;
	struct record record;
	uint64_t time; // 0 if it has none.
	union {
		struct profile_sample sample;
		struct sideband sideband;
		const Note *note;
	};
};

struct profile {
	const struct recording *recording;
	struct tables tables;
	struct spaces *spaces;          // For its threads. The mappings that stacks use are in the tables.
	struct tally tally;             // From the start of the stream.
	uint64_t first_time, last_time; // Of all timed items so far.
	// The latest clock snapshot: the recording's time, and the others then. All 0 if there is none.
	struct {
		uint64_t time, realtime, monotonic, monotonic_raw, boottime;
	} clocks;
	struct stream_reader *reader;
	struct profile_state *state; // Private.
};

// Fails, naming the missing stage, if the stream is not symbolized.
bool profile_open(struct profile *profile, const struct endpoint *input, struct error *err);
void profile_deinit(struct profile *profile);

// As stream_reader_next. The profile already reflects the item.
enum read_result profile_next(struct profile *profile, struct profile_item *out);
