// What every stage program does first: its input and output options, and its place in the run's statistics.
#pragma once

#include "common/cli/options.h"
#include "common/ipc/run_stats.h"
#include "common/stream/interrupt.h"

struct stage_options {
	struct endpoint input, output;
	struct endpoint old_input; // For --diff.
	int run_stats_fd;
	// For capture to check that the last stage will find them, before the command starts.
	const char *selected_event, *weight_field;
};

#define STAGE_OPTIONS_INIT                                                 \
	{                                                                  \
		{ "-", -1 }, { "-", -1 }, { NULL, -1 }, .run_stats_fd = -1 \
	}

// All three fill a struct stage_options. The last holds the hidden options by which the driver connects
// stages.
extern const struct option_group stage_input_options;  // -i
extern const struct option_group stage_output_options; // -o
extern const struct option_group stage_link_options;

// Takes the paths given to --diff. Of several, only the last is read, unless the driver merges them.
void stage_name_old_input(struct stage_options *options, const text_list *paths);

// Maps the run's shared statistics, and ignores SIGPIPE and SIGXFSZ. The driver's descriptors become
// close-on-exec.
bool stage_begin(const struct stage_options *options, enum stage stage, struct error *err);

// Fails if writing the one would replace the other.
bool output_spares_input(const char *output_path, const char *input_path, struct error *err);

// Whether the driver started this stage. If so, only the last stage speaks of how the stream ended.
static inline bool stage_is_driven(const struct stage_options *options)
{
	return options->run_stats_fd >= 0;
}
