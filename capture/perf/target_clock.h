// Measures the CPU time of the target's threads while a sampler is on, which is how long its counters should
// have counted. Their own time enabled will not do: each counts on one CPU, and older kernels, such as 6.1,
// forget the time that a child spent on other CPUs just before it exited.
#pragma once

#include "capture/perf/target.h"

// All zeros is a clock that stands still.
struct target_clock {
	ARRAY(int) fds; // One software event for each thread, on any CPU.
	uint64_t last_reading_ns;
};

// It starts switched off. A thread that has exited meanwhile is left out.
bool target_clock_open(struct target_clock *clock, const struct target *target, bool starts_at_exec,
		       struct error *err);
void target_clock_close(struct target_clock *clock);

void target_clock_switch(const struct target_clock *clock, bool on);

// Returns the time that it has run since the last call.
uint64_t target_clock_take_ns(struct target_clock *clock);
