// Hands the writers the older profile of --diff, selected as the newer one is.
#pragma once

#include "mux/outputs.h"

// Call it between the newer profile's last item and the end of the outputs. Fails if the older profile cannot
// be opened, or has no event to compare, or is not read to its end. If it is only damaged, that becomes the
// ending.
bool compare_with_old(struct outputs *outputs, const struct recording *new, const struct endpoint *old_input,
		      uint64_t max_memory_bytes, struct ending *ending, struct error *err);
