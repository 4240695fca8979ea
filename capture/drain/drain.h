// Moves records from the rings to the writer, and accounts for every one that does not get there.
#pragma once

#include "capture/drain/counter_rebase.h"
#include "capture/drain/counts.h"
#include "capture/drain/sleepers.h"

// Readers sort by time, trusting that no record is more than one round (FINISHED_ROUND) late. The kernel
// stamps a record a little before it publishes it, so rounds that were any shorter could break that promise.
#define LEAST_ROUND_NS (2 * NS_PER_MS)

struct timed_record {
	uint64_t time;
	size_t offset; // In the batch.
};

struct drain {
	const struct session *session;
	struct nonblocking_writer *writer;
	struct task_tracker tracker;
	struct sample_filter filter;
	struct sleeper_search sleepers;
	struct counts counts;
	struct counter_rebase rebase;
	struct arena arena;       // For the sample in hand.
	struct buffer joined;     // A record that wrapped around its ring.
	struct buffer translated; // One whose ids had to be replaced.
	struct buffer encoded;    // A sample that had to be changed.
	struct buffer batch;      // The sideband of one pass.
	ARRAY(struct timed_record) batch_order;
	uint64_t samples_taken, samples_kept, samples_filtered;
	uint64_t round_end_time; // Monotonic.
};

// Writes the description of what is running. The drain must not move afterwards.
void drain_init(struct drain *drain, const struct session *session, const struct command *command,
		struct nonblocking_writer *writer, bool describe_all_processes);
void drain_deinit(struct drain *drain);

// Empties every ring once. It never waits.
void drain_pass(struct drain *drain);

// To be called about once a second: writes the clocks and the counts, and forgets what has exited.
void drain_tick(struct drain *drain);

// After the events were stopped: the last pass, the last counts and the last clocks.
void drain_finish(struct drain *drain);
