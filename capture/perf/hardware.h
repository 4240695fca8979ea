// Fits hardware events to this machine's PMUs, which differ in their numbers, their CPUs and what they
// accept.
#pragma once

#include "capture/events/catalog.h"

// Finds the member's PMU. Where cores are of several kinds, a raw event gets a variant for each.
bool hardware_look_up(struct member *member, const struct event_catalog *catalog, struct error *err);

// Adds the CPUs to which the member is confined, if it is.
void hardware_cpus(const struct member *member, const struct event_catalog *catalog, number_list *cpus);

// Settles, by trying on this CPU, how precise the member is and whether it can leave out guests.
void hardware_fit_precision(struct member *member, uint32_t cpu);

// The member as an event that is switched off and stands alone, for trying what the kernel accepts.
struct perf_event_attr trial_attr(const struct member *member, uint32_t cpu);
