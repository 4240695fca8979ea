// The steps that ordered, unwound items take on their way out. Each passes items to the next, in time order.
#pragma once

#include "common/perf/item.h"

struct filter {
	// May change the item. To hold it beyond the call, a filter must keep a copy.
	void (*write)(struct filter *filter, struct item *item);
	// Passes on what it still holds and frees the filter.
	void (*finish)(struct filter *filter);
	struct filter *next;
};

static inline void filter_pass(struct filter *filter, struct item *item)
{
	filter->next->write(filter->next, item);
}

// Each of these may return `next` itself if there is nothing for it to do. The recording is the output's and
// must outlive the filter.

// Makes stacks of LBR records and of perf's off-CPU payloads, and marks those that were cut at a limit.
struct filter *recorded_stacks_filter_create(const struct recording *recording, struct filter *next);

// Joins each deferred user chain to its samples, and removes the deferred records.
struct filter *deferred_filter_create(const struct recording *recording, struct filter *next);

// Turns the per-thread counts of inherited groups into running totals for each event id.
struct filter *totals_filter_create(const struct recording *recording, struct filter *next);

// Writes a Boundary note where a rotation period ends, and removes those of an earlier rotation.
struct filter *boundary_filter_create(uint64_t period_ns, struct filter *next);

// Makes off-CPU samples out of switches and wake-ups.
struct filter *off_cpu_filter_create(const struct recording *recording, struct filter *next);
