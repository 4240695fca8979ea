// What is recorded: a command, running tasks, a cgroup or the whole system; and how events are attached to
// it.
//
// An event is attached either to a thread, once for each CPU, or to a CPU and all that runs there. The second
// takes privilege, but costs the same for any number of threads and sees processes that start later. Capture
// then drops the records of the tasks that are not part of the target.
#pragma once

#include "capture/command.h"
#include "capture/perf/cpu_sets.h"
#include "capture/plan.h"

struct target_thread {
	uint32_t tid;
	bool is_sampled; // Else it is a sibling of a -t thread, followed only for what it maps.
	bool inherits;   // Its new threads and children are sampled too.
};

struct target {
	const struct capture_options *options;
	bool is_system_wide; // Perhaps confined to some CPUs or a cgroup.
	bool starts_at_exec;
	bool samples_cpus; // The sampling events are attached to CPUs.
	bool follows_cpus; // The sideband's are, which they always are if the others are.
	int cgroup_fd;
	struct cpu_sets cpus;
	number_list whole_pids;       // Running processes of which every thread is sampled.
	number_list running_pids;     // Those, and the processes of the threads of -t.
	number_list omitted_children; // Their running descendants that are not recorded.
	ARRAY(struct target_thread) threads;
};

#define NO_TARGET ((struct target){ .cgroup_fd = -1 })

// Checks that the target exists and that this user may record its kind. The options must outlive it.
bool target_init(struct target *target, const struct capture_options *options, const struct plan *plan,
		 const struct command *command, struct error *err);
void target_deinit(struct target *target);

static inline bool target_attaches_to_cpus(const struct target *target, const struct data_source *source)
{
	return source_watches_all_tasks(source) ||
	       (source->role == ROLE_SIDEBAND ? target->follows_cpus : target->samples_cpus);
}

// Whether processes that come to match --name or -u later join it.
static inline bool target_takes_newcomers(const struct target *target)
{
	return target->samples_cpus && capture_options_match_processes(target->options);
}

// Whether some of its threads can have fallen asleep while they were not being sampled.
static inline bool target_may_be_asleep(const struct target *target)
{
	const struct capture_options *options = target->options;
	return !target->starts_at_exec || options->delay_ms || options->starts_disabled || options->control;
}

// Whether it was made of running tasks, all have exited, and no others can join.
bool target_has_gone(const struct target *target);
