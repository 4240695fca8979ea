// Describes open samplers as the events of a recording.
#pragma once

#include "capture/events/catalog.h"
#include "capture/perf/sampler.h"

// Adds events with distinct names, their ids and their tracing data, and sets each sampler's first_event.
bool declare_samplers(struct sampler *const *samplers, size_t count, const struct event_catalog *catalog,
		      struct recording *recording, struct error *err);
