// Options of perf record that unspool has no use for, or has another way to say.
#pragma once

#include "common/cli/options.h"

// Those that ask for what is always done are accepted and have no effect, so the group fills no struct. For
// the others, the error names our equivalent.
extern const struct option_group perf_spellings;
