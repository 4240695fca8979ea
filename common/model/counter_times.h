// When there are more events than the PMU has counters, the kernel multiplexes them: each counts in turn, for
// part of the time. As in perf, a count is then scaled up by the time that it missed.
#pragma once

#include <stdbool.h>
#include <stdint.h>

// All zeros stands for an event that needs no counter, or of which nothing is known.
struct counter_times {
	uint64_t enabled_ns; // How long it should have counted.
	uint64_t running_ns; // How long it did.
};

// The two times are read from several descriptors in turn, so they can differ a little without multiplexing.
static inline bool counter_missed_time(struct counter_times times)
{
	const uint64_t slack_ns = 500000;
	return times.enabled_ns > times.running_ns + times.running_ns / 50 + slack_ns;
}

static inline bool counter_is_multiplexed(struct counter_times times)
{
	return times.running_ns && counter_missed_time(times);
}

static inline bool counter_never_ran(struct counter_times times)
{
	return !times.running_ns && counter_missed_time(times);
}

static inline uint64_t counter_scale(struct counter_times times, uint64_t count)
{
	if (!counter_is_multiplexed(times))
		return count;
	double scaled = (double)count * (double)times.enabled_ns / (double)times.running_ns + 0.5;
	return scaled < (double)INT64_MAX ? (uint64_t)scaled : INT64_MAX;
}
