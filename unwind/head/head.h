// The unwind stage's head process: reads, orders, hands out batches, and writes them in order.
#pragma once

#include "common/cli/pool_options.h"
#include "common/cli/stage.h"

struct head_options {
	struct stage_options stage;
	struct pool_options pool;
	uint64_t rotate_ns; // Of the final outputs; 0 if they do not rotate.
	char **argv;
};

// Returns the exit status, having printed any error.
int head_run(const struct head_options *options);
