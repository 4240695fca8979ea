// What this process is allowed, as far as profiling cares. Nothing here changes anything.
#pragma once

#include <stdbool.h>
#include <stdint.h>

// `capability` is a CAP_ constant. Within a user namespace the kernel may still refuse what it promises.
bool has_capability(int capability);

// kernel.perf_event_paranoid. False if the kernel has no perf events.
bool paranoid_level(int *level);

// How much ring memory this user may map in all, or UINT64_MAX. Other profilers draw on the same budget.
uint64_t lock_budget_bytes(void);

// Tracepoints name tasks by their ids in that namespace, whichever one the reader is in.
bool is_in_first_pid_namespace(void);
