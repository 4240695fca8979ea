// Gives each rotated file its own part of a wait that lasts across a cut. In a live run the unwind head does
// that, since it knows who is asleep. A saved profile tells of a wait only at its end, when the earlier files
// would be finished, so such a profile is read twice: first to collect these waits, and then to write.
#pragma once

#include "common/profile/profile.h"
#include "common/stream/rotation.h"

struct long_wait {
	struct item item;           // Its stacks are nodes of long_waits.tables.
	uint32_t event;             // Its index, since the recording that the sample points into is closed.
	size_t first_cut, last_cut; // The cuts that it lasts across, as indexes into long_waits.cuts.
};

// All zeros has none.
struct long_waits {
	ARRAY(uint64_t) cuts;
	ARRAY(struct long_wait) waits; // By first cut.
	struct tables tables;
	struct arena arena;
	size_t cuts_passed, waits_begun;
	ARRAY(const struct long_wait *) open;
};

void long_waits_deinit(struct long_waits *waits);

// Reads the profile to its end, and opens it again on a temporary copy in /tmp. The rotation adds cuts of its
// own if it has a period. Does nothing for a profile that is live or has no waits.
bool long_waits_collect(struct long_waits *waits, struct profile *profile, struct rotation rotation,
			struct error *err);

// Call at each cut. Hands `write` the parts of the waits that go on past it. Their stacks are not in the
// profile's tables, so they come between two RESTART items, while other tables stand in for those.
void long_waits_cut(struct long_waits *waits, struct profile *profile,
		    void (*write)(void *, const struct item *), void *context);

// Takes off a wait what earlier files were given of it.
void long_waits_shorten(const struct long_waits *waits, struct item *item);
