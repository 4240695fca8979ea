// A profile read to its end and added up for a report: only what passes the filters, and only as finely as
// the view needs.
#pragma once

#include "common/cli/report_options.h"
#include "common/profile/call_tree.h"
#include "common/profile/findings.h"
#include "common/profile/sums.h"

// The totals in a row of `amounts` or `wakeups`.
enum { SUM_COUNT, SUM_WEIGHT, SUM_WIDTH };

// Numbers in the tree's strings.
struct wakeup {
	uint32_t waker, woken, function;
};

// The key of `amounts` and `counters` is the number of the interval with --interval, and otherwise a node of
// the tree: the stack or, by thread or process, a label with its name.
struct event_digest {
	const struct event *event;
	bool is_shown;
	bool is_by_period;
	struct counter_times times; // If it was multiplexed, its periods have been scaled by these.
	uint64_t samples, weight, period_sum;
	struct sums amounts;

	// For off-CPU time.
	uint64_t blocked_ns, runnable_ns;
	struct intern wakeup_keys; // Of struct wakeup.
	struct sums wakeups;       // Keyed by those; the weight is the time blocked.

	// A group's leader has the increase of each member's counter, whichever member fired.
	ARRAY(const struct event *) members;
	bool shows_counters;
	struct sums counters;
	uint64_t counter_samples; // How many samples went into those.
	uint32_t place_in_group;
};

struct digest {
	const struct report_options *options;
	struct call_tree *tree; // With DETAIL_LINE. Digests that share one can be compared node by node.
	struct profile profile;
	struct findings findings;
	ARRAY(struct event_digest) events; // As in the recording.
};

// Reads the input to its end. Damage is no failure: see the reader's ending.
// Set `options` and `tree` first, and call digest_deinit whatever the result.
bool digest_read(struct digest *digest, const struct endpoint *input, struct error *err);
void digest_deinit(struct digest *digest);

static inline bool digest_has_counters(const struct digest *digest, const struct event_digest *leader)
{
	return leader->counters.keys.count ||
	       (leader->shows_counters && digest->profile.event_totals[leader->event->index].has_count);
}

static inline bool digest_weighs_time(const struct event_digest *digest)
{
	return digest->is_by_period && (event_unit(digest->event) == UNIT_NANOSECONDS);
}
