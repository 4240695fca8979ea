// Reads a symbolized stream to its end and prints the tables that the options ask for on standard output.
#pragma once

#include "common/cli/report_options.h"
#include "common/cli/stage.h"

// A damaged input, or one that is too large for the memory cap, is reported as far as it goes, and then
// fails.
bool report_run(const struct report_options *options, const struct stage_options *stage,
		const struct limits *limits, struct error *err);
