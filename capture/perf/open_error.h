// Explains why perf_event_open refused an event. Its errno says little, so this tries variations of the
// event.
#pragma once

#include "capture/perf/attrs.h"
#include "capture/perf/features.h"

// Call it at once, while errno holds the cause. It returns false.
bool explain_open_error(const struct data_source *source, const struct member *member, struct open_args args,
			clockid_t clock, struct error *err);
