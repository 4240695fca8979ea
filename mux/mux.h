// The last stage: reads a symbolized stream and writes it to every output.
#pragma once

#include "common/cli/output_options.h"
#include "common/cli/stage.h"
#include "common/perf/recording.h"

// The outputs are opened before the input, since opening that tells the stages before it to start.
// Fails, with its reason, also when the stream ends badly; the outputs are valid and closed by then.
bool mux_run(const struct stage_options *stage, const struct output_options *options,
	     const struct limits *limits, struct error *err);
