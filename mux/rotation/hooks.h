// Runs the --on-rotate command on finished files, in the background. A file's name is only ever an argument.
// A command that fails costs a warning, never the recording.
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

#include "common/base/array.h"

struct hook_job {
	char *path;
	pid_t pid; // 0 while it waits for its turn.
};

// Set `command`; the rest starts as zeros.
struct hooks {
	const char *command;
	ARRAY(struct hook_job) jobs; // Oldest first.
};

// Forgets the jobs. Those that are running carry on by themselves.
void hooks_deinit(struct hooks *hooks);

void hooks_run(struct hooks *hooks, const char *path);

// Collects the commands that have ended and starts waiting ones. Returns whether any has ended.
bool hooks_poll(struct hooks *hooks);

bool hooks_need_file(const struct hooks *hooks, const char *path);

// Waits for the jobs, until none has ended for `patience_ns` or the stage is interrupted.
void hooks_finish(struct hooks *hooks, uint64_t patience_ns);
