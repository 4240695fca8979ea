// The symbolize head: reads a stream to its end, symbolizes it unless it already is, and closes the output.
#pragma once

#include "common/cli/pool_options.h"
#include "common/cli/stage.h"

// Returns the exit status. `argv` is for starting workers.
int symbolize_head_main(const struct stage_options *stage, const struct pool_options *pool, char **argv);
