// Cuts one run of untrusted bytes into records, and unwraps the compressed ones.
// A stream needs one such reader, and a directory one for each of its files.
#pragma once

#include "common/stream/window.h"

// Set `window`, which the reader then owns, and the rest to zero.
struct record_reader {
	struct window window;
	struct record record;   // The newest. It lasts until the reader moves on.
	uint64_t record_offset; // Where it begins, or the compressed record that holds it, or the damage.
	bool has_ended;
	bool is_cut_short; // It ended within a record.
	char damage[256];  // Completes "NAME ...", as in "is cut short"; else empty.

	// Compressed records feed one zstd stream, which holds further records.
	struct byte_source *feed; // Owned by `inflated`.
	struct window inflated;
	uint64_t inflated_limit; // How far the newest compressed record may take `inflated`.
};

void record_reader_deinit(struct record_reader *reader);

// Moves on to the next record.
enum read_result record_reader_next(struct record_reader *reader);
