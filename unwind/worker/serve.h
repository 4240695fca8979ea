// The unwind stage's worker process.
#pragma once

#include "common/cli/pool_options.h"

// Serves the head's jobs (see job.h) and returns the exit status.
int serve_unwind_jobs(const struct pool_options *options);
