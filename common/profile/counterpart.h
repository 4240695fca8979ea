// Finds the event of one profile that is to be compared with an event of another.
#pragma once

#include "common/base/error.h"
#include "common/perf/recording.h"

// Returns the event of `other` that has the same name, or NULL. Among the events that have no namesake, the
// first of each recording to use a counter are paired too, as cycles and cycles:u.
const struct event *event_counterpart(const struct event *event, const struct recording *own,
				      const struct recording *other);

// Fails, naming the event, if the two measure different things.
bool events_can_be_compared(const struct event *old, const struct event *new, struct error *err);
