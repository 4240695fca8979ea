// The state of mux, and the way of each item from the profile to the files that are open.
#pragma once

#include "common/profile/findings.h"
#include "mux/hottest.h"
#include "mux/outputs.h"
#include "mux/rotation/carry_over.h"
#include "mux/rotation/long_waits.h"
#include "mux/rotation/recent.h"
#include "mux/status_line.h"

#define HOOK_PATIENCE_NS (5 * NS_PER_SECOND)

struct mux {
	struct outputs outputs;
	struct output_file stats;
	struct profile profile;
	struct selector selector;
	struct writer_context context;
	uint64_t max_memory_bytes;

	struct rotation rotation; // Has a period only if no earlier stage was told it.
	uint64_t file_start_time; // In record time; 0 in the first file.
	uint64_t next_start_time; // Unless 0, a period has ended, and the next file is due to start then.
	struct carry_over *carry_over; // NULL without rotation.
	struct long_waits long_waits;
	uint64_t cut_time; // Of the latest boundary; 0 before the first.
	bool has_told_of_uncut_waits;

	// For --last.
	struct recent recent;
	bool has_no_files; // None is open until SIGUSR2 or the end, so samples that expire count as filtered.
	bool is_writer_due; // SIGUSR2 has come, and its files are not yet being written.
	pid_t writer_pid;   // 0 unless a copy of this process is writing files.

	struct tally tally, file_tally; // Samples that are not selected count as filtered.
	uint64_t held_back;             // The samples that mux has filtered from the current file.
	uint64_t samples_received;      // To compare with run_stats.samples_taken.
	uint64_t *samples_by_event;
	struct hottest hottest;
	struct findings findings;
	struct status_line status_line;
};

// Counts the item, and writes it if it is selected. `context` is the mux.
void mux_pass_item(void *context, const struct item *item);

// Stands in for records that were held back, so that the files still account for every sample taken.
void mux_write_counts(struct mux *mux, uint64_t filtered, uint64_t lost_kernel, uint64_t abandoned);

// Starts files in mid-stream, at this record time; or, for 0, from the first time in the profile.
bool mux_begin_later_files(struct mux *mux, uint64_t start_time, struct error *err);
bool mux_end_files(struct mux *mux, const struct ending *ending, bool spares_older_files, struct error *err);

// Goes by the memory that was last posted. If that is too much, the ending says so.
bool mux_fits_the_cap(const struct mux *mux, struct ending *ending);
