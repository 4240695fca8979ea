// Describes open feeds as the events of a recording.
#pragma once

#include "capture/events/catalog.h"
#include "capture/perf/feed.h"

// Adds events with distinct names, their ids and their tracing data, and sets each feed's first_event.
bool declare_feeds(struct feed *const *feeds, size_t count, const struct catalog *catalog,
		   struct recording *recording, struct error *err);
