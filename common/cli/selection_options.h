// The options that select part of a profile and say how its samples are weighed.
#pragma once

#include "common/cli/options.h"
#include "common/profile/selector.h"

// Both fill a struct criteria. `unspool record` lacks the second, since -p and -t name its targets there.
extern const struct option_group stack_selection_options, sample_selection_options;

#define SELECTION_BINDINGS(criteria, echo)                \
	{ &stack_selection_options, criteria, echo },     \
	{                                                 \
		&sample_selection_options, criteria, echo \
	}
