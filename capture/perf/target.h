// Whom the events are attached to: a command, running tasks, a cgroup or the whole system.
#pragma once

#include "capture/command.h"
#include "common/cli/capture_options.h"

struct target_thread {
	uint32_t tid;
	bool is_sampled; // Else it is a sibling of a -t thread, followed only for what it maps.
	bool inherits;   // Its new threads and children are sampled too.
};

struct target {
	const struct capture_options *options;
	bool is_system_wide; // Perhaps confined to some CPUs or a cgroup.
	bool starts_at_exec;
	int cgroup_fd;
	number_list online_cpus;
	number_list running_pids; // The processes of -p and -t.
	ARRAY(struct target_thread) threads;
};

#define NO_TARGET ((struct target){ .cgroup_fd = -1 })

// Checks that the target exists and that this user may record its kind. The options must outlive it.
bool target_init(struct target *target, const struct capture_options *options, const struct command *command,
		 struct error *err);
void target_deinit(struct target *target);

// Whether there were -p or -t targets, and all have exited.
bool target_has_gone(const struct target *target);
