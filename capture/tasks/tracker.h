// Follows the recording's processes: describes those that are running at the start, keeps their images up
// to date from the sideband, and reads them again from /proc when some of the sideband was lost.
#pragma once

#include "capture/perf/session.h"
#include "capture/tasks/describe.h"

// A path that a scope names, and the file that it leads to.
struct resolved_path {
	const char *path;
	char *target;
};

struct task_tracker {
	struct describer describer;
	struct tasks tasks;
	const struct session *session;
	const struct command *command;
	bool command_has_run;
	ARRAY(struct resolved_path) links;
	number_list provisional;   // Processes whose command line is still a guess.
	number_list outdated;      // Processes that wait to be described again.
	struct table outsiders;    // Processes that were found not to match --name or -u.
	uint64_t start_ticks;      // When this process started, in the terms of proc_status.
	bool needs_rescan;         // Sideband was lost, so /proc must be read again.
	uint64_t last_rescan_time; // Monotonic.
	uint64_t earliest_time;    // A note with an earlier time would be out of order for readers.
};

// Describes the kernel and what is running. The sideband must be switched on first, so that nothing is
// missed.
void tracker_init(struct task_tracker *tracker, const struct session *session, const struct command *command,
		  struct nonblocking_writer *writer, bool describe_all_processes);
void tracker_deinit(struct task_tracker *tracker);

// Takes the records of the sideband in time order. Returns false for those of processes outside the target.
bool tracker_apply(struct task_tracker *tracker, const struct sideband *sideband);

// Does the work that needs /proc, after each batch of records. `is_last` leaves none of it for later.
void tracker_catch_up(struct task_tracker *tracker, bool is_last);

// Whether there is such work left which the writer has room for.
bool tracker_has_work(const struct task_tracker *tracker);

// Whether a process that has just been sampled is part of the target. One that turns out to match --name or
// -u becomes so, and is described at once.
bool tracker_admit(struct task_tracker *tracker, uint32_t pid);

// Call it about once a second. It forgets what has exited, and that processes did not match.
void tracker_sweep(struct task_tracker *tracker);

// Whether the process is known to be part of the target.
bool tracker_follows(const struct task_tracker *tracker, uint32_t pid);

// Never returns NULL: a process that is not known is looked up, and will be described.
struct process_image *tracker_image_at(struct task_tracker *tracker, uint32_t pid, uint64_t time);
