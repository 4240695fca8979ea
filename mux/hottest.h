// The few functions in which each event's samples fell most, for the closing summary.
#pragma once

#include "common/profile/ranking.h"
#include "mux/formats/writer.h"

// Set `context`; the rest starts as zeros.
struct hottest {
	const struct writer_context *context;
	ARRAY(struct table) weights; // For each event: by name and module, since the tables last restarted.
	struct ranking functions;    // By event, name and module.
};

void hottest_deinit(struct hottest *hottest);
void hottest_add(struct hottest *hottest, const struct item *item);

// Call it once, while the profile is still open.
void hottest_print(struct hottest *hottest);
