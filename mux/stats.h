// The JSON of --stats: the counts of the run, and the memory and CPU time of its processes.
#pragma once

#include "common/profile/profile.h"

// `samples_by_event` has one count for each of the recording's events.
void stats_format(const struct profile *profile, const struct warnings *more_warnings,
		  const struct tally *tally, const uint64_t *samples_by_event, const struct ending *ending,
		  struct buffer *out);
