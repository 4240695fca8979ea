// Options of perf record that unspool has no use for, or has another way to say.
#pragma once

#include "common/cli/options.h"

// They ask for what is always done, so they are accepted and have no effect. The group takes no values.
extern const struct option_group perf_spellings;
