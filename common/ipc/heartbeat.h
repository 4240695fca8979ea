// A counter in shared memory by which a head tells a busy worker from one that hangs.
#pragma once

#include <stdatomic.h>
#include <stdint.h>

extern _Atomic uint64_t *worker_heartbeat;

// Call this now and then during long work. Outside a worker it has no effect.
static inline void worker_progress(void)
{
	atomic_store_explicit(worker_heartbeat, *worker_heartbeat + 1, memory_order_relaxed);
}
