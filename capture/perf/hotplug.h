// Keeps the recording going on CPUs that come online, or come back.
#pragma once

#include "capture/perf/session.h"

// Compares the online CPUs with `recorded`, which it updates, and resumes the samplers on the new ones.
// A CPU can go and come between two calls, so `is_thorough` also asks the events, which interrupts their
// CPUs. Returns whether there may be new rings, and sideband may have been missed.
bool hotplug_check(struct session *session, number_list *recorded, bool is_thorough);

// Returns the record with the ids that the stream has declared, which for an event that was opened during the
// recording are not the kernel's. It may be a copy in `scratch`.
struct record hotplug_translate_ids(const struct session *session, struct record record,
				    struct buffer *scratch);
