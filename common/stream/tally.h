// Accounts for every sample of a stream: written, filtered, or lost by cause.
#pragma once

#include "common/perf/item.h"

// All zeros is an empty tally.
struct tally {
	uint64_t samples;
	uint64_t scheduling_samples; // Of those, the ones for a trace's scheduling tracks.
	uint64_t filtered;
	uint64_t lost_ring;     // A ring overflowed.
	uint64_t lost_kernel;   // Whatever else the kernel counts as lost.
	uint64_t lost_queue;    // Dropped by capture because later stages were behind, or abandoned.
	uint64_t abandoned;     // On their way when the run stopped early.
	uint64_t lost_sideband; // Not samples: MMAP, COMM, FORK and EXIT records.
	uint64_t late;
	uint64_t throttles;
	uint64_t skipped_records;
	uint64_t guessed_stacks;
	uint64_t stack_ends[STACK_END_COUNT];
	uint64_t ring_losses_matched; // Of lost_ring, how many perf's closing LOST_SAMPLES have repeated.
	uint64_t closing_losses_unmatched; // Of lost_kernel, how many a later LOST may yet explain.
	bool is_multiplexed;               // So the totals of some events are scaled.
	bool has_stopped_early;            // So more may be missing than is counted.
};

void tally_add(struct tally *tally, const struct item *item);

// Whether the record is one of perf's totals for the whole recording, which repeat what LOST records tell.
bool sideband_is_closing_total(const struct sideband *sideband);

uint64_t tally_lost_samples(const struct tally *tally);

// The share, from 0 to 1, of user stacks that are not incomplete. False if there were none.
bool tally_complete_share(const struct tally *tally, double *share);

// Appends one line without its newline, such as "61,098 samples, none lost, 99.9% of stacks complete".
void tally_describe(const struct tally *tally, struct buffer *out);
