// Tells the user which parts of another tool's recording do not show in the profile.
#pragma once

#include "common/perf/item.h"

// Each raises a warning where there is cause.
void unused_input_check_events(const struct recording *input);
void unused_input_check_item(const struct item *item);
