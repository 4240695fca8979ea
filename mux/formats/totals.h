// What the formats that add samples up have in common: the events that they show, and the time covered.
#pragma once

#include "mux/formats/writer.h"

static inline bool writer_shows_event(const struct writer_context *context, const struct event *event)
{
	return context->only_event ? event == context->only_event : event_is_profiled(event);
}

// The times that the items of one file cover. All zeros is none yet.
struct time_span {
	uint64_t first, last;
};

static inline void time_span_add(struct time_span *span, uint64_t time)
{
	if (!span->first)
		span->first = time;
	span->last = MAX(span->last, time);
}
