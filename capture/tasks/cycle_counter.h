// Reads the processor's cycle counter, by which some JITs stamp their jitdumps, together with
// CLOCK_MONOTONIC.
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct cycle_reading {
	uint64_t monotonic, cycles;
	uint64_t cycles_per_second; // Measured since the first call, which therefore takes 0.2 ms.
};

// Fails on other processors than x86. perf too knows such stamps only there.
bool cycle_counter_read(struct cycle_reading *out);
