// Applies the options that select part of a profile, for mux and report alike. What comes out is again a
// profile and its items, so that nothing after it needs to know of the selection.
#pragma once

#include "common/base/number_list.h"
#include "common/perf/tracepoints.h"
#include "common/profile/stack_filter.h"
#include "common/profile/time_window.h"

// All zeros keeps everything.
struct criteria {
	number_list pids, tids;
	const char *comm; // Of the thread or its process.
	struct time_window window;
	uint64_t min_wait_ns; // Applies only to events that span time.
	struct stack_criteria stacks;
	enum weight weight;
	const char *weight_field; // For WEIGHT_FIELD.
};

void criteria_deinit(struct criteria *criteria);
bool criteria_drop_samples(const struct criteria *criteria);

// Tells the user that nothing of a profile that has been read was selected, and how to find what could be.
void criteria_explain_empty(const struct criteria *criteria, const struct profile *profile);

// All zeros can be deinitialized.
struct selector {
	// The profile that the selected items belong to. It is the source, unless frames are dropped.
	const struct profile *profile;
	bool is_active; // Otherwise every item is kept as it is, and selector_apply may be left out.

	// Private.
	const struct criteria *criteria;
	const struct profile *source;
	struct profile with_shown_stacks; // Shares all that it has with the source and the stack filter.
	struct stack_filter stacks;
	bool must_restart;
	struct time_window window;
	struct tracepoint_field *weight_fields;       // By event.
	struct table skipped_by_id, skipped_by_place; // What counters counted in samples that were dropped.
	struct arena arena;
	struct error fault;
};

// Both arguments must outlive the selector, which must not move. Fails if no event has the weight's field.
bool selector_init(struct selector *selector, const struct criteria *criteria, const struct profile *source,
		   struct error *err);
void selector_deinit(struct selector *selector);

static inline bool selector_weighs_field(const struct selector *selector, const struct event *event)
{
	return selector->weight_fields && selector->weight_fields[event->index].size &&
	       event_has_fields(event);
}

// Takes every item of the source, and returns whether it is kept; only samples may not be. A sample that is
// kept may lose frames, and the part of its wait that lies outside the time. It lasts until the next call.
bool selector_apply(struct selector *selector, struct item *item);

// Fails once the criteria have proved impossible to apply. The selection is then not to be trusted.
bool selector_check(const struct selector *selector, struct error *err);
