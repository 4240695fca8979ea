// What a report says of whole waits: which are the longest, and who woke whom. The parts into which rotation
// cut a wait are joined again first.
#pragma once

#include "common/base/intern.h"
#include "common/model/sample.h"
#include "common/profile/sums.h"

// The totals in a row of a report's sums.
enum { SUM_COUNT, SUM_WEIGHT, SUM_WIDTH };

// Numbers in the tree's strings.
struct wakeup {
	uint32_t waker, woken, function;
};

struct single_wait {
	uint64_t start_ns; // From the start of the profile.
	uint64_t realtime; // Of its start; 0 if unknown.
	uint64_t length_ns, blocked_ns, runnable_ns;
	uint32_t node;
	struct wakeup wakeup; // Has no waker or function if the thread was never blocked.
};

struct single_waits {
	size_t most_kept;  // Among the longest. May be 0.
	uint64_t least_ns; // For joined waits. The selector has judged the others.
	ARRAY(struct single_wait) longest;
	uint64_t count;            // Of all that were added, kept or not.
	struct intern wakeup_keys; // Of struct wakeup.
	struct sums wakeups;       // Keyed by those; the weight is the time blocked.
	struct table joining;      // Private. By tid, the wait that a further part could extend.
};

#define SINGLE_WAITS_INIT(most_kept, least_ns)                  \
	{                                                       \
		most_kept, least_ns, .wakeups.width = SUM_WIDTH \
	}

void single_waits_deinit(struct single_waits *waits);

// `wait` describes the sample.
void single_waits_add(struct single_waits *waits, const struct sample *sample, struct single_wait wait);

// Call it after the last sample. Puts the longest first; among equals, the earliest.
void single_waits_finish(struct single_waits *waits);
