// Opens events that ask for features which an older kernel may refuse.
#pragma once

#include <sys/types.h>

#include "common/perf/abi.h"

// All zeros: nothing has been refused yet.
struct refusals {
	uint32_t features; // A bit for each row of the table.
};

struct event_place {
	pid_t pid; // Or a cgroup's descriptor.
	int cpu;
	int group_fd;
	unsigned long flags;
};

// As perf_event_open, but first switches off in `attr` what was refused before, and if the kernel finds it
// invalid, whichever optional features are to blame.
int open_with_fallbacks(struct refusals *refusals, struct perf_event_attr *attr, struct event_place place);
