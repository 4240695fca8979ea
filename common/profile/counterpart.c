#include "common/profile/counterpart.h"

// Tracepoints and other PMUs have numbers that differ between machines.
static bool is_same_counter(const struct event *a, const struct event *b)
{
	return a->role == b->role && a->attr.type <= PERF_TYPE_SOFTWARE && a->attr.type == b->attr.type &&
	       a->attr.config == b->attr.config;
}

static const struct event *namesake(const struct recording *recording, const struct event *event)
{
	ARRAY_EACH (other, &recording->events)
		if (event_is_profiled(other) && !strcmp(other->name, event->name))
			return other;
	return NULL;
}

static const struct event *first_without_namesake(const struct recording *recording,
						  const struct recording *other, const struct event *counter)
{
	ARRAY_EACH (event, &recording->events)
		if (is_same_counter(event, counter) && !namesake(other, event))
			return event;
	return NULL;
}

const struct event *event_counterpart(const struct event *event, const struct recording *own,
				      const struct recording *other)
{
	const struct event *found = namesake(other, event),
			   *first = first_without_namesake(own, other, event);
	return first && first->index == event->index ? first_without_namesake(other, own, event) : found;
}

bool events_can_be_compared(const struct event *old, const struct event *new, struct error *err)
{
	return event_measures_the_same(old, new) ||
	       fail(err, "cannot compare %s: it measures %s in the old profile, but %s in the new one",
		    new->name, event_measure_name(old), event_measure_name(new));
}
