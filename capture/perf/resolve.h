// Fits a planned source to this machine and this user, before anything is opened.
#pragma once

#include "capture/events/catalog.h"
#include "capture/perf/target.h"

// Afterwards the source lists its CPUs, and its members have complete attrs and allowed rates.
bool source_resolve(struct data_source *source, struct event_catalog *catalog, const struct target *target,
		    bool may_sample_kernel, struct error *err);

// Whether all of a resolved source's events can be stamped with this clock.
bool source_accepts_clock(const struct data_source *source, clockid_t clock);
