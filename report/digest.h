// A profile read to its end and added up for a report: only what is selected, and only as finely as the view
// needs.
#pragma once

#include "common/cli/report_options.h"
#include "common/profile/call_tree.h"
#include "common/profile/findings.h"
#include "common/profile/sums.h"
#include "report/single_waits.h"

// The key of `amounts` and `counters` is the number of the interval with --interval, and otherwise a node of
// the tree: the stack or, where rows are not frames, a label.
struct event_digest {
	const struct event *event;
	bool is_shown;
	bool is_by_period, is_by_field; // The second implies the first.
	struct counter_times times;     // If it was multiplexed, its periods have been scaled by these.
	uint64_t samples, weight, period_sum;
	uint64_t all_samples, all_period_sum; // Selected or not.
	struct sums amounts;

	// For off-CPU time.
	uint64_t blocked_ns, runnable_ns;
	struct single_waits waits;

	// A group's leader has the increase of each member's counter, whichever member fired.
	ARRAY(const struct event *) members;
	bool shows_counters;
	struct sums counters;
	uint64_t counter_samples; // How many samples went into those.
	uint32_t place_in_group;
};

typedef ARRAY(struct event_digest) event_digests;

void event_digests_deinit(event_digests *events);

// What the digests of one report have in common. Since they share the tree, they can be compared node by
// node.
struct digest_context {
	const struct report_options *options;
	struct limits limits; // As given.
	size_t most_rows;
	struct call_tree tree;
	struct findings findings;
};

struct digest {
	struct digest_context *context;
	struct profile profile; // Its tables are empty once it has been read.
	struct selector selector;
	enum weight weight;
	const struct event *only_event;  // --event, or NULL.
	struct tracepoints *tracepoints; // Only for rows by a field.
	event_digests events;            // As in the recording.
	uint64_t start_realtime;         // The earliest that a clock snapshot tells of, or 0.
	uint64_t max_memory_bytes;
	bool has_hit_the_cap; // So only the start of the profile was read.
};

// Reads the input to its end, or as far as the memory cap allows. Damage is no failure: see the reader's
// ending. Set `context` first, and call digest_deinit whatever the result.
bool digest_read(struct digest *digest, const struct endpoint *input, struct error *err);
void digest_deinit(struct digest *digest);

// In place of digest_read, for a caller that reads the profile itself and hands on every item.
bool digest_open(struct digest *digest, const struct endpoint *input, struct error *err);
void digest_add(struct digest *digest, struct item *item);

// Takes out what has been added up so far, and the tree that it refers to. The digest goes on from nothing.
event_digests digest_take_events(struct digest *digest, struct call_tree *tree);

// Measures this process, which takes a system call.
bool digest_is_over_the_cap(const struct digest *digest);

static inline bool digest_has_counters(const struct digest *digest, const struct event_digest *leader)
{
	return leader->counters.keys.count ||
	       (leader->shows_counters && digest->profile.event_totals[leader->event->index].has_count);
}

static inline bool digest_weighs_time(const struct event_digest *digest)
{
	return digest->is_by_period && event_unit(digest->event) == UNIT_NANOSECONDS;
}
