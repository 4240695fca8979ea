// Reads from the events what their samples do not tell: for how long the kernel multiplexed them off the PMU,
// and before Linux 6.12 the counts of an inherited group.
#pragma once

#include "capture/drain/nonblocking_writer.h"
#include "capture/perf/session.h"

// Writes CounterTotals notes for the time since the last call, and warns of multiplexing.
void counter_totals_write(const struct session *session, struct nonblocking_writer *writer);

// Warns of events that never got a counter. Call it after the last counter_totals_write.
void counter_totals_warn_of_idle_events(const struct session *session);
