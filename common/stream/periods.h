// Divides record time into rotation periods, counted from the first time seen. The unwind head and mux
// both feed it every timed record of the ordered stream, so they agree on the boundaries.
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct periods {
	uint64_t length_ns; // 0 for one endless period.
	uint64_t end;       // The first time of the next period; 0 until a time is seen.
};

// If `time` lies past the current period, gives that period's end and moves on to the one that holds `time`.
static inline bool periods_advance(struct periods *periods, uint64_t time, uint64_t *boundary)
{
	if (!periods->length_ns || !time || time < periods->end || time > UINT64_MAX - periods->length_ns)
		return false;
	if (!periods->end) {
		periods->end = time + periods->length_ns;
		return false;
	}
	*boundary = periods->end;
	periods->end = time - (time - periods->end) % periods->length_ns + periods->length_ns;
	return true;
}
