// What every stage program does first: its input and output options, its signals, its place in the run_stats.
#pragma once

#include <signal.h>

#include "common/cli/options.h"
#include "common/ipc/run_stats.h"
#include "common/stream/endpoint.h"

struct stage_options {
	struct endpoint input, output;
	int run_stats_fd;
	const char *selected_event; // For capture to check that mux will find it, before the command starts.
};

#define STAGE_OPTIONS_INIT                                   \
	{                                                    \
		{ "-", -1 }, { "-", -1 }, .run_stats_fd = -1 \
	}

// All three fill a struct stage_options. The last holds the hidden options by which the driver connects
// stages.
extern const struct option_group stage_input_options;  // -i
extern const struct option_group stage_output_options; // -o
extern const struct option_group stage_link_options;

// Joins the run_stats and ignores SIGPIPE and SIGXFSZ. Descriptors from the driver become close-on-exec.
bool stage_begin(const struct stage_options *options, enum stage stage, struct error *err);

// Whether the path, or standard input for "-", is a pipe or socket.
bool input_has_producer(const char *path);

// Fails if writing the one would replace the other.
bool output_spares_input(const char *output_path, const char *input_path, struct error *err);

// For stages that read a stream. One that reads a pipe or queue outlasts the first SIGINT, SIGTERM or
// SIGHUP, since its producer got it too and will end the stream; a pipe's producer has only a second for
// that after the last two. The next signal, or the first when reading a file, sets stage_interrupted and
// interrupts waiting calls; the stage should then end its output at once.
void stage_handle_interrupts(const struct stage_options *options);
extern volatile sig_atomic_t stage_interrupted;

// Whether the driver started this stage. If so, only the last stage speaks of how the stream ended.
static inline bool stage_is_driven(const struct stage_options *options)
{
	return options->run_stats_fd >= 0;
}
