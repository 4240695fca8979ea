// The files of one run and their writers. The order of calls is open, then begin, write and end, and under
// rotation reopen, begin, write and end again.
#pragma once

#include <poll.h>

#include "mux/formats/writer.h"
#include "mux/rotation/hooks.h"
#include "mux/rotation/series.h"

struct output {
	const struct format *format;
	struct series series; // Its pattern is the plain path when there is no rotation.
	struct output_file file;
	struct writer_context context;
	void *writer; // NULL between files, and once the reader of a pipe has gone.
};

// All zeros is a set that can be deinitialized.
struct outputs {
	const struct output_options *options;
	ARRAY(struct output) list;
	struct hooks hooks;
	bool has_ended_before, has_lost_a_reader;
	uint64_t finished_count;
	// The files that ended last, with their sizes: "a.txt (1.5 KB), b.html (2 MB)".
	struct buffer finished_names;
};

// Checks the options, which must outlive the set, and creates the files.
bool outputs_open(struct outputs *outputs, const struct output_options *options, struct error *err);

// Files that have not been ended are removed.
void outputs_deinit(struct outputs *outputs);

// Starts the writers, each with a copy of the context and its own file.
void outputs_begin(struct outputs *outputs, const struct writer_context *context);

void outputs_write(struct outputs *outputs, const struct item *item);

// An output whose reader has gone is dropped, and that is no failure.
bool outputs_flush(struct outputs *outputs, struct error *err);
bool outputs_are_wanted(const struct outputs *outputs);

// Directly, or through a pipe to a program such as less.
bool outputs_may_reach_a_terminal(const struct outputs *outputs);

// Sleeps until the descriptor has input, the reader of an output goes, a signal comes or the time is up.
void outputs_wait(struct outputs *outputs, int input_fd, int timeout_ms);

struct closing {
	const struct ending *ending;
	bool spares_older_files;
	uint64_t start_realtime; // Names the first of the rotated files.
};

// Ends every output, even after one has failed, and reports the first failure.
bool outputs_end(struct outputs *outputs, const struct closing *closing, struct error *err);

bool outputs_reopen(struct outputs *outputs, uint64_t start_realtime, struct error *err);

// Looks after --on-rotate and --keep. The second is for the end of the run, and waits a while for commands.
void outputs_tend(struct outputs *outputs);
void outputs_settle(struct outputs *outputs, uint64_t patience_ns);
