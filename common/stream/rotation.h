// Decides where rotation cuts. The first stage that is told the period marks the cuts with Boundary notes,
// and later stages only follow those. Periods are counted in record time, from the first time seen.
#pragma once

#include "common/perf/item.h"

struct rotation {
	uint64_t period_ns;  // 0 for one endless period.
	uint64_t period_end; // 0 until a time is seen.
	Unspool__Boundary boundary;
	Note note;
};

// Takes the times of an ordered stream. If this one lies past the current period, gives the Boundary note
// that must come before it, which lasts until the next call.
static inline bool rotation_cuts_before(struct rotation *rotation, uint64_t time, struct item *boundary)
{
	uint64_t period_ns = rotation->period_ns, end = rotation->period_end;
	if (!period_ns || !time || time < end || time > UINT64_MAX - period_ns)
		return false;
	uint64_t start = end ? time - (time - end) % period_ns : time;
	rotation->period_end = start + period_ns;
	rotation->boundary = MESSAGE(unspool__boundary, WITH(next_start, start));
	rotation->note = NOTE_OF(BOUNDARY, .has_time = true, .time = end, .boundary = &rotation->boundary);
	*boundary = item_of_note(&rotation->note);
	return end != 0;
}
