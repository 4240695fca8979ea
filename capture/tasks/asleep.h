// Reads what /proc says about a thread that is asleep. The thread notices none of it.
#pragma once

#include <stdbool.h>
#include <stdint.h>

// How often it has left a CPU. If that is the same before and after it is found asleep, it has not run.
bool asleep_read_switches(uint32_t tid, uint64_t *switches);

enum sleep_state {
	SLEEP_SOUND,  // It is off the CPU, and not runnable.
	SLEEP_NONE,   // It is running, or has gone.
	SLEEP_HIDDEN, // This user may not trace it.
};

// Gives the two user registers that /proc shows, if the sleep is sound.
enum sleep_state asleep_read_place(uint32_t tid, uint64_t *sp, uint64_t *ip);
