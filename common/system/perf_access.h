// The perf_event_open system call, and probes that find out by trying what it allows here.
#pragma once

#include <sys/types.h>

#include "common/perf/abi.h"
#include "common/system/finding.h"

// Returns a close-on-exec descriptor, or -1 with the cause in errno.
int perf_event_open(const struct perf_event_attr *attr, pid_t pid, int cpu, int group_fd,
		    unsigned long flags);

// Whether such an event opens on this process. `cpu` may be -1.
bool perf_event_opens(const struct perf_event_attr *attr, int cpu);

// An event that counts nothing, is switched off and needs no privilege.
struct perf_event_attr perf_dummy_attr(void);

enum perf_access {
	ACCESS_OWN_PROCESSES, // In user mode.
	ACCESS_KERNEL,        // Kernel frames, and events that fire in the kernel.
	ACCESS_WHOLE_SYSTEM,
};

// If the access is denied, the finding or the error says why, and what would allow it.
bool perf_access_probe(enum perf_access access, struct system_finding *finding);
bool perf_access_check(enum perf_access access, struct error *err);

// Whether a PMU can sample cycles on this CPU, or for -1 on some CPU.
bool perf_can_sample_cycles(int cpu);

bool perf_can_defer_call_chains(void);

// The most frames that the kernel puts into a call chain, for an event that sets no limit of its own.
uint32_t perf_max_stack(void);
