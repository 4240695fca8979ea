#include "common/profile/counterpart.h"

// Tracepoints and other PMUs have numbers that differ between machines.
static bool is_same_counter(const struct event *a, const struct event *b)
{
	return a->role == b->role && a->attr.type <= PERF_TYPE_SOFTWARE && a->attr.type == b->attr.type &&
	       a->attr.config == b->attr.config;
}

const struct event *recording_counterpart(const struct recording *recording, const struct event *event)
{
	const struct event *same_counter = NULL;
	ARRAY_EACH (other, &recording->events) {
		if (event_is_profiled(other) && !strcmp(other->name, event->name))
			return other;
		if (!same_counter && is_same_counter(other, event))
			same_counter = other;
	}
	return same_counter;
}

bool events_can_be_compared(const struct event *old, const struct event *new, struct error *err)
{
	return event_measures_the_same(old, new) ||
	       fail(err, "cannot compare %s: it measures %s in the old profile, but %s in the new one",
		    new->name, event_measure_name(old), event_measure_name(new));
}
