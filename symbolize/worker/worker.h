// A symbolize worker: answers questions (see protocol.h) from the modules and the kernel's symbols.
#pragma once

#include "common/cli/pool_options.h"

// Returns the exit status.
int symbolize_worker_main(const struct pool_options *options);
