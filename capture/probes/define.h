// Turns a probe, as the user wrote it, into a tracepoint, which lasts as long as the catalog.
#pragma once

#include "capture/events/catalog.h"
#include "capture/probes/spelling.h"

// Fails if the kernel was built without this kind.
bool probes_are_supported(struct event_catalog *catalog, enum probe_kind kind, struct error *err);

// Replaces the probe in *tracepoint with the tracepoint's name. `pids` are the running processes that will be
// recorded, whose own files are preferred.
bool probe_define(struct event_catalog *catalog, char **tracepoint, const number_list *pids,
		  struct error *err);

// Removes the probes that killed runs have left, if this user may.
void probes_sweep(struct event_catalog *catalog);
