// Writes the flame graph page: page.html with its styles and scripts, and the profile as JSON inside it.
// profile.js is the reader of that JSON.
#pragma once

#include "mux/formats/html/weights.h"

struct page_contents {
	const struct writer_context *context;
	const struct weights *weights; // Its cells are finished.
	uint64_t duration_ns;
	const struct ending *ending;
	const struct tally *old_tally; // NULL unless the page compares two profiles.
};

void page_write(const struct page_contents *contents);
