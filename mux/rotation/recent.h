// Holds the latest items of a stream for --last, as the bytes of their records. An item reaches the profile
// only when it leaves, so the profile is always as it was just before the oldest one that is held.
#pragma once

#include "common/perf/item.h"

// Set the first three; the rest starts as zeros.
struct recent {
	const struct recording *recording;
	uint64_t length_ns, most_bytes;
	uint64_t newest_time;
	uint64_t start_time; // From which items are held; 0 until one has expired.
	bool was_shortened;  // Items have had to leave early, for want of room.

	// Private.
	struct buffer held; // Each record comes after a struct recent_header.
	size_t oldest;      // Its offset.
	struct arena arena;
};

void recent_deinit(struct recent *recent);
void recent_add(struct recent *recent, const struct item *item);

// Both take out the oldest item, which lasts until the next call: the first only if it is too old or there is
// no room for it.
bool recent_take_expired(struct recent *recent, struct item *out);
bool recent_take(struct recent *recent, struct item *out);
