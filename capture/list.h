// unspool list: what can follow -e on this machine.
#pragma once

#include "capture/events/catalog.h"

// Prints each event that matches, with its kind. The pattern has wildcards, or else is a part of a name. If
// it starts as a probe does, or names a file, probes are listed. It is an error if nothing matches.
bool list_events(struct event_catalog *catalog, const char *pattern, struct error *err);
