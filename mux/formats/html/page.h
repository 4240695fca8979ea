// Writes the flame graph page: page.html with its styles and scripts, and the profile as JSON inside it.
// profile.js is the reader of that JSON.
#pragma once

#include "mux/formats/html/cells.h"
#include "mux/formats/totals.h"

// The cells are finished, and their events are indexes in the recording.
void page_write(const struct writer_context *context, const struct cells *cells, uint64_t duration_ns,
		const struct ending *ending);
