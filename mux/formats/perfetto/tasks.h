// Names the processes and threads of a trace. A command line is written when it arrives; all else just
// before the first sample that needs it, so a file that starts in mid-stream has its names too.
#pragma once

#include "mux/formats/perfetto/trace.h"

// All zeros but for the trace is an empty set.
struct task_names {
	struct trace *trace;
	struct table threads;   // Those whose present name has been written.
	struct table processes; // To a struct process_state.
	size_t kept_by_last_sweep;
};

void tasks_deinit(struct task_names *tasks);

void tasks_follow_sideband(struct task_names *tasks, const struct sideband *sideband);
void tasks_follow_process(struct task_names *tasks, const Unspool__Process *note);

// Writes what the trace does not yet say about a thread and its process.
void tasks_describe(struct task_names *tasks, uint32_t pid, uint32_t tid);
