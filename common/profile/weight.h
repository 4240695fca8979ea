// What one sample counts for in the report, the flame graph and pprof.
#pragma once

#include "common/cli/output_options.h"
#include "common/profile/profile.h"

static inline bool event_is_weighted_by_period(const struct event *event, enum weight weight)
{
	return weight == WEIGHT_DEFAULT ? event_has_varying_period(event) : weight == WEIGHT_PERIOD;
}
