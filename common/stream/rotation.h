// Decides where rotation cuts. The first stage that is told the period marks the cuts with Boundary notes,
// and later stages only follow those. Periods are counted in record time, from the first time seen.
#pragma once

#include "common/base/units.h"
#include "common/perf/item.h"

// A period that only SIGUSR2 ends.
#define ENDLESS_PERIOD_NS (UINT64_C(1) << 62)

struct rotation {
	uint64_t period_ns;  // 0 for no rotation at all.
	uint64_t period_end; // 0 until a time is seen.
	uint64_t last_time;
	Unspool__Boundary boundary;
	Note note;
};

// Every process of a run keeps SIGUSR2 blocked, from before it starts if the driver starts it. So the signal
// ends none of them, and waits for rotation_heed_signal in the stage that decides the cuts.
void rotation_block_signal(void);

// If SIGUSR2 has come, ends the current period at this moment. Call it at least once in each round.
void rotation_heed_signal(struct rotation *rotation);

// Takes the times of an ordered stream. If this one lies past the current period, gives the Boundary note
// that must come before it, which lasts until the next call.
static inline bool rotation_cuts_before(struct rotation *rotation, uint64_t time, struct item *boundary)
{
	uint64_t period_ns = rotation->period_ns, end = rotation->period_end;
	rotation->last_time = MAX(rotation->last_time, time);
	if (!period_ns || !time || time < end || time > UINT64_MAX - period_ns)
		return false;
	uint64_t start = end ? time - (time - end) % period_ns : time;
	rotation->period_end = start + period_ns;
	rotation->boundary = MESSAGE(unspool__boundary, WITH(next_start, start));
	rotation->note = NOTE_OF(BOUNDARY, .has_time = true, .time = end, .boundary = &rotation->boundary);
	*boundary = item_of_note(&rotation->note);
	return end != 0;
}
