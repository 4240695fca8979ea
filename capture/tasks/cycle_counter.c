#include "capture/tasks/cycle_counter.h"

#include "common/base/units.h"

#if defined(__x86_64__) || defined(__i386__)
enum { TRIES = 4, LEAST_BASELINE_NS = 200000 };

// Of a few tries, it takes the one that was least disturbed.
static struct cycle_reading read_both(void)
{
	struct cycle_reading best = { 0 };
	uint64_t least_ns = UINT64_MAX;
	for (int i = 0; i < TRIES; i++) {
		uint64_t before = clock_ns(CLOCK_MONOTONIC), cycles = __builtin_ia32_rdtsc();
		uint64_t took_ns = clock_ns(CLOCK_MONOTONIC) - before;
		if (took_ns < least_ns) {
			least_ns = took_ns;
			best = (struct cycle_reading){ before + took_ns / 2, cycles };
		}
	}
	return best;
}

bool cycle_counter_read(struct cycle_reading *out)
{
	static struct cycle_reading first;
	if (!first.monotonic)
		first = read_both();
	do
		*out = read_both();
	while (out->monotonic - first.monotonic < LEAST_BASELINE_NS);
	double seconds = (double)(out->monotonic - first.monotonic) / NS_PER_SECOND;
	out->cycles_per_second = (uint64_t)((double)(out->cycles - first.cycles) / seconds);
	return true;
}
#else
bool cycle_counter_read(struct cycle_reading *out)
{
	(void)out;
	return false;
}
#endif
