// Starts stage programs joined by queues, passes signals on to them, and works out the run's exit status.
#pragma once

#include <signal.h>

#include "common/cli/options.h"
#include "common/cli/pool_options.h"

struct child {
	const char *program;
	pid_t pid;
	int status;    // As from wait; valid once pid is 0.
	bool is_first; // No stage feeds it, so it is the one to tell when to stop.
};

struct pipeline {
	int run_stats_fd;
	ARRAY(struct child) children;
	sigset_t original_mask;
	bool is_within_stage;
	bool reads_a_producer; // Its input is a pipe, whose writer gets Ctrl-C too and will end the stream.
	bool was_interrupted;
	uint64_t hurried_since; // When a second signal came; else 0.
	int last_resort;        // The signal that was last sent to all stages since then.
};

// From here on, signals wait for pipeline_finish.
bool pipeline_init(struct pipeline *pipeline, struct error *err);

// For a stage that starts stages of its own. They share its run_stats, and it goes on taking its own signals.
void pipeline_init_within_stage(struct pipeline *pipeline, int run_stats_fd);

struct stage_launch {
	const char *program;
	const text_list *arguments[4]; // Up to the first NULL. The command, if any, must come last.
	int input;                     // A socket from an earlier stage, which is taken over; or -1.
	int *output;                   // Receives the socket for the next stage; NULL for a last stage.
	bool keeps_off_stdout;         // Its standard output goes to standard error.
	bool is_in_driver;             // It is the driver's own program, under that name.
};

bool pipeline_start(struct pipeline *pipeline, const struct stage_launch *launch, struct error *err);

// The pool and limit options, which every subcommand that runs the pools accepts and passes on.
struct pool_arguments {
	struct pool_options values;
	text_list pool, limits;
};

#define POOL_ARGUMENT_BINDINGS(arguments)                                         \
	{ &pool_options, &(arguments)->values, &(arguments)->pool },              \
	{                                                                         \
		&limit_options, &(arguments)->values.limits, &(arguments)->limits \
	}

struct criteria;

// Adds to capture's arguments what lets it refuse a mistaken --weight before the command starts.
void pipeline_announce_weight(const struct criteria *criteria, text_list *capture_arguments);

// Starts unwind and symbolize on the file at `path`, or if that is NULL on the queue in *socket.
// *socket then becomes the symbolized stream. `rotate_ns` is the outputs' rotation period, or 0.
bool pipeline_start_pools(struct pipeline *pipeline, const struct pool_arguments *arguments, const char *path,
			  uint64_t rotate_ns, int *socket, struct error *err);

// Waits for every stage and returns the exit status. `failure` is the error that kept a stage from
// starting, or NULL; those that did start then end by themselves, having written nothing.
int pipeline_finish(struct pipeline *pipeline, const struct error *failure);
