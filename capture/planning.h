// Makes the plan from the command line and the config that it names.
#pragma once

#include "capture/events/catalog.h"

// Every member gets an event and a name, every source that samples gets a rate, and the last source is the
// sideband.
bool plan_from_options(const struct capture_options *options, struct event_catalog *catalog,
		       struct plan *plan, struct error *err);
