// Reads a symbolized stream to its end and prints the tables that the options ask for on standard output.
#pragma once

#include "common/cli/report_options.h"
#include "common/stream/endpoint.h"

// `old_input` is read only with --diff. A damaged input is reported as far as it goes, and then fails with
// ERROR_DAMAGED.
bool report_run(const struct report_options *options, const struct endpoint *input,
		const struct endpoint *old_input, struct error *err);
