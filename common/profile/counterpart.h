// Finds the event of one profile that is to be compared with an event of another.
#pragma once

#include "common/base/error.h"
#include "common/perf/recording.h"

// The same name is best. Failing that the same counter will do, as for cycles and cycles:u. NULL if there is
// none.
const struct event *recording_counterpart(const struct recording *recording, const struct event *event);

// Fails, naming the event, if the two measure different things.
bool events_can_be_compared(const struct event *old, const struct event *new, struct error *err);
