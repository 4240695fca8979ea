// Which events the formats that add samples up show, and what one sample counts for.
#pragma once

#include "mux/writer.h"

static inline bool writer_shows_event(const struct writer_context *context, const struct event *event)
{
	return context->only_event ? event == context->only_event : event_is_profiled(event);
}

// For the formats that weight by period of their own accord.
static inline bool writer_weights_by_period(const struct writer_context *context, const struct event *event)
{
	if (context->weight == WEIGHT_DEFAULT)
		return event_has_varying_period(event);
	return context->weight == WEIGHT_PERIOD;
}
