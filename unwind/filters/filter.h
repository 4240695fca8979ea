// The steps that ordered, unwound records take on their way out. Each passes records to the next, in time
// order. Samples are laid out as the output's events say.
#pragma once

#include "common/perf/recording.h"

struct filter {
	// The time is 0 for a record that has none.
	void (*write)(struct filter *filter, const struct record *record, uint64_t time);
	// Passes on what it still holds and frees the filter.
	void (*finish)(struct filter *filter);
	struct filter *next;
};

static inline void filter_pass(struct filter *filter, const struct record *record, uint64_t time)
{
	filter->next->write(filter->next, record, time);
}

static inline void filter_pass_buffer(struct filter *filter, const struct buffer *record, uint64_t time)
{
	const struct record view = record_view(record->bytes, record->size);
	filter_pass(filter, &view, time);
}

// Each may return `next` itself if there is nothing for it to do. The recording is the output's and must
// outlive the filter.

// Joins each deferred user chain to its samples, and removes the deferred records.
struct filter *deferred_filter_create(const struct recording *recording, struct filter *next);

// Turns the per-thread counts of inherited groups into running totals for each event id.
struct filter *totals_filter_create(const struct recording *recording, struct filter *next);

// Writes a Boundary note where a rotation period ends.
struct filter *boundary_filter_create(const struct recording *recording, uint64_t period_ns,
				      struct filter *next);

// Makes off-CPU samples out of switches and wake-ups.
struct filter *off_cpu_filter_create(const struct recording *recording, struct filter *next);
