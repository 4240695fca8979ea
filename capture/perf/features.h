// Opens events that ask for features which an older kernel may refuse.
#pragma once

#include <sys/types.h>

#include "common/perf/abi.h"

// The optional features that this kernel has refused so far. All zeros is none.
struct missing_features {
	uint32_t features; // A bit for each row of the table in features.c.
};

// The arguments of perf_event_open that follow the attr.
struct open_args {
	pid_t pid; // Or a cgroup's descriptor.
	int cpu;
	int group_fd;
	unsigned long flags;
};

// As perf_event_open, but first switches off in `attr` what was refused before, and if the kernel finds it
// invalid, whichever optional features are to blame.
int open_with_fallbacks(struct missing_features *missing, struct perf_event_attr *attr,
			struct open_args args);
