// What one sample counts for in the report, the flame graph and pprof.
#pragma once

#include "common/cli/output_options.h"
#include "common/profile/profile.h"

// A tracepoint or a switch always fires in the same kernel function, so a sample of it counts as the
// innermost user function's own.
static inline bool event_is_charged_to_user_code(const struct event *event)
{
	return event->attr.type == PERF_TYPE_TRACEPOINT || event->role == ROLE_OFF_CPU;
}

static inline bool event_is_weighted_by_period(const struct event *event, enum weight weight)
{
	return weight == WEIGHT_DEFAULT ? event_has_varying_period(event) : weight == WEIGHT_PERIOD;
}
