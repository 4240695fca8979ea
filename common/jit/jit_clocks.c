#include "common/jit/jit_clocks.h"

#include "common/base/units.h"
#include "common/perf/features.h"

#define HEADER_TO_MAPPING_NS (100 * NS_PER_MS)
#define MAPPING_TO_FIRST_LOAD_NS (10 * NS_PER_SECOND)
#define LEAST_REALTIME_NS UINT64_C(1000000000000000000) // The year 2001, or 31 years since booting.

void jit_clocks_init(struct jit_clocks *clocks, const struct recording *recording)
{
	static const clockid_t ids[] = { [JIT_MONOTONIC] = CLOCK_MONOTONIC,
					 [JIT_BOOTTIME] = CLOCK_BOOTTIME,
					 [JIT_MONOTONIC_RAW] = CLOCK_MONOTONIC_RAW,
					 [JIT_REALTIME] = CLOCK_REALTIME };
	*clocks = (struct jit_clocks){ .own = JIT_CLOCK_COUNT };
	ARRAY_EACH (event, &recording->events)
		for (size_t i = 0; i < COUNT_OF(ids); i++)
			if (event->attr.use_clockid && event->attr.clockid == ids[i])
				clocks->own = i;
	if (clocks->own != JIT_CLOCK_COUNT)
		clocks->readings[clocks->own].ticks_per_second = NS_PER_SECOND;
	const struct clock_data data = feature_clock_data(recording);
	if (data.realtime)
		clocks->readings[JIT_REALTIME] =
			(struct jit_clock_reading){ data.time, data.realtime, NS_PER_SECOND };
}

void jit_clocks_apply_note(struct jit_clocks *clocks, const Note *note)
{
	if (note->body_case != UNSPOOL__NOTE__BODY_CLOCKS || !note->has_time)
		return;
	const Unspool__Clocks *now = note->clocks;
	// The note's own time may have been read a little before the snapshot.
	const uint64_t values[JIT_CLOCK_COUNT + 1] = { now->monotonic, now->boottime, now->monotonic_raw,
						       now->realtime, now->cpu_cycles };
	const uint64_t rates[JIT_CLOCK_COUNT] = { now->has_monotonic * NS_PER_SECOND,
						  now->has_boottime * NS_PER_SECOND,
						  now->has_monotonic_raw * NS_PER_SECOND,
						  now->has_realtime * NS_PER_SECOND,
						  now->cpu_cycles_per_second };
	uint64_t time = values[clocks->own] ?: note->time;
	for (size_t i = 0; i < JIT_CLOCK_COUNT; i++)
		if (rates[i])
			clocks->readings[i] = (struct jit_clock_reading){ time, values[i], rates[i] };
}

static uint64_t value_at(const struct jit_clocks *clocks, enum jit_clock clock, uint64_t time)
{
	const struct jit_clock_reading *reading = &clocks->readings[clock];
	if (!reading->ticks_per_second)
		return UNKNOWN_JIT_TIME;
	const uint64_t rate = reading->ticks_per_second,
		       ns = MAX(time, reading->time) - MIN(time, reading->time);
	uint64_t ticks = ns / NS_PER_SECOND * rate + ns % NS_PER_SECOND * rate / NS_PER_SECOND;
	return time >= reading->time ? reading->value + ticks : reading->value - ticks;
}

uint64_t jitdump_view_time(const struct jitdump_view *view, const struct jit_clocks *clocks,
			   const struct log_position *file, uint64_t time)
{
	const struct jitdump_stamps *stamps = &file->stamps;
	const uint64_t mapped_time = view->mapped_time;
	time = MIN(time, view->until);
	if (stamps->are_cpu_cycles)
		return value_at(clocks, JIT_CPU_CYCLES, time);
	if (stamps->first_record >= LEAST_REALTIME_NS)
		return value_at(clocks, JIT_REALTIME, time);
	// A header is written just before or after the file is mapped.
	for (enum jit_clock clock = JIT_MONOTONIC; mapped_time && clock < JIT_REALTIME; clock++) {
		uint64_t mapped = value_at(clocks, clock, mapped_time);
		if (mapped != UNKNOWN_JIT_TIME &&
		    stamps->header - mapped + HEADER_TO_MAPPING_NS <= 2 * HEADER_TO_MAPPING_NS)
			return value_at(clocks, clock, time);
	}
	// V8 and CPython stamp the header with the time of day in microseconds, and the records by
	// CLOCK_MONOTONIC.
	uint64_t mapped = value_at(clocks, JIT_MONOTONIC, mapped_time ?: time);
	bool may_be_monotonic =
		mapped != UNKNOWN_JIT_TIME && stamps->first_record <= mapped + MAPPING_TO_FIRST_LOAD_NS;
	return may_be_monotonic ? value_at(clocks, JIT_MONOTONIC, time) : UNKNOWN_JIT_TIME;
}
