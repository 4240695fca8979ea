// Cuts one run of untrusted bytes into records, and unwraps the compressed ones.
// A stream is one lane; a directory has one for each of its files.
#pragma once

#include "common/stream/window.h"

// Set `window`, which the lane then owns, and the rest to zero.
struct lane {
	struct window window;
	struct record record;   // The newest. It lasts until the lane moves on.
	uint64_t record_offset; // Where it begins, or the compressed record that holds it; or where the flaw
				// is.
	bool has_ended;
	char flaw[256]; // Completes "NAME ...", as in "is cut short". Empty unless that ended the lane.

	// Compressed records feed one zstd stream, which holds further records.
	struct source *feed; // Owned by `inflated`.
	struct window inflated;
	uint64_t inflated_limit; // How far the newest compressed record may take `inflated`.
};

void lane_deinit(struct lane *lane);

// Moves on to the next record.
enum read_result lane_next(struct lane *lane);
