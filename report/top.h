// The last stage of `unspool top`: the hottest functions of each interval of a stream, as it comes. A
// terminal gets one table that is redrawn and follows keys, and anything else gets one after another.
#pragma once

#include "common/cli/report_options.h"
#include "common/cli/stage.h"

bool top_run(const struct report_options *options, const struct stage_options *stage,
	     const struct limits *limits, struct error *err);
