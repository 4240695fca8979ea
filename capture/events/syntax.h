// perf's syntax for events:
//
//   list    item,item...
//   item    event | {event,event...}[:MODIFIERS]
//   event   NAME[/TERMS/][:MODIFIERS] | GROUP:TRACEPOINT[/TERMS/][:MODIFIERS] | PMU/TERMS/[MODIFIERS]
#pragma once

#include "capture/events/catalog.h"

// Adds a source to the plan for each item, and for each tracepoint that a wildcard outside braces matches.
// It sets their members and origins, and no defaults. After a failure the plan may have grown.
bool events_parse(struct event_catalog *catalog, const char *text, struct plan *plan, struct error *err);
