// What capture remembers of the tasks in a recording: enough to judge whether a sample is wanted.
#pragma once

#include "capture/tasks/proc.h"

enum scope_match { SCOPE_UNKNOWN, SCOPE_IN, SCOPE_OUT };

// What a process ran between a fork or exec and the next exec. The sideband is read ahead of the samples,
// so earlier images are kept for a while.
struct process_image {
	struct process_image *older;
	uint64_t since;
	uint32_t parent_pid;
	char comm[COMM_BYTES];
	struct buffer command_line; // Empty for a kernel thread.
	bool is_ours;
	bool is_provisional;     // The command line is a guess, until /proc has been read.
	bool has_program;        // Its first executable mapping has been seen.
	bool was_swept;          // It has been through a sweep.
	uint8_t scope_matches[]; // An enum scope_match for each source.
};

// Samples that are still in the rings may refer to a task that has exited, so it is kept for one more sweep.
enum task_state { TASK_ALIVE, TASK_MAY_HAVE_EXITED, TASK_DUE_FOR_CHECK };

struct task {
	uint32_t pid;
	struct process_image *image; // The newest. NULL except in a main thread.
	bool has_slept;              // An off-CPU sample of it was kept, so its wake-ups matter.
	bool is_new;                 // It started during the recording.
	enum task_state state;
};

struct tasks {
	struct table by_tid;
	size_t source_count;
};

void tasks_deinit(struct tasks *tasks);

struct task *tasks_find(const struct tasks *tasks, uint32_t tid);

// Finds or adds the task, and takes it to be alive.
struct task *tasks_add(struct tasks *tasks, uint32_t pid, uint32_t tid);

void tasks_remove(struct tasks *tasks, uint32_t tid);

// Gives the process a new image: a copy of `model`, or an empty one for NULL.
struct process_image *tasks_add_image(struct tasks *tasks, uint32_t pid, uint64_t since,
				      const struct process_image *model);

// Returns NULL for an unknown process.
struct process_image *tasks_image_at(const struct tasks *tasks, uint32_t pid, uint64_t time);

// Forgets the tasks that had gone, and the images that were superseded, before the previous sweep.
void tasks_sweep(struct tasks *tasks);
