// Writes the items of one profile after another as a single stream. Their events become those of the merged
// recording, the tables restart between them, and time never runs backwards: an input that would overlap the
// one before, or that has another clock, is moved to follow it directly. Its times of day stay what they
// were.
#pragma once

#include "common/profile/profile.h"
#include "common/stream/rotation.h"
#include "common/stream/stream_writer.h"
#include "driver/merge/merged_recording.h"

// Set `recording`, `writer` and the rotation's period; the rest starts as zeros.
struct splicer {
	const struct recording *recording; // The merged one.
	struct stream_writer *writer;
	struct rotation rotation; // The cuts that the inputs had are dropped.
	uint64_t last_time;
	bool has_written_clocks;
	struct table counter_totals; // By merged event.
	struct buffer encoded, read_block, payload;
	ARRAY(struct counter) counters;

	// Of the current input.
	const struct profile *input;
	const event_matches *matches;
	uint64_t shift_ns; // Added to its times. It may wrap.
	bool continues_clock, has_time;
};

// `continues_clock` says that the input's times are on the same clock as those of the one before.
void splicer_begin_input(struct splicer *splicer, const struct profile *input, const event_matches *matches,
			 bool continues_clock);
void splicer_write(struct splicer *splicer, struct item *item);
void splicer_end_input(struct splicer *splicer);
