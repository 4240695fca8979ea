// Says what the samples leave out of the target's CPU time: time in the kernel that this user may not sample,
// busy children that were not attached to, or everything.
#pragma once

#include "capture/drain/drain.h"

// A task's CPU time when sampling began, and when it was last seen.
struct watched_task {
	uint32_t id;
	bool is_whole_process;
	struct cpu_time first, last;
};

typedef ARRAY(struct watched_task) watched_tasks;

struct coverage {
	const struct session *session;
	const struct command *command;
	watched_tasks recorded, omitted;
	bool has_started;
	uint64_t start_time, update_time; // Monotonic.
};

void coverage_init(struct coverage *coverage, const struct session *session, const struct command *command);
void coverage_deinit(struct coverage *coverage);

// Call it when sampling first starts, and then often: a task's times vanish with it.
void coverage_update(struct coverage *coverage);

// Raises the warnings, once sampling has stopped.
void coverage_report(struct coverage *coverage, const struct drain *drain);
