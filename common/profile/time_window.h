// The part of a profile that --time asks for, as it was typed and then in record time.
#pragma once

#include "common/base/units.h"
#include "common/profile/profile.h"

enum bound_kind {
	BOUND_NONE,
	BOUND_OFFSET,      // From the start of the profile.
	BOUND_TIME_OF_DAY, // From midnight on a local clock, of a day that the profile decides.
	BOUND_REALTIME,    // From 1970.
};

struct time_bound {
	enum bound_kind kind;
	uint64_t ns;
};

// All zeros is the whole profile.
struct time_window {
	struct time_bound from, until;
};

// Takes START,END, each of which is empty, a duration, HH:MM[:SS[.FRACTION]], or that after YYYY-MM-DD and
// perhaps before a zone such as Z or +02:00.
bool time_window_parse(const char *text, struct time_window *out, struct error *err);

// In record time. `until` is the first moment that is not in it.
struct time_range {
	uint64_t from, until;
};

// Finds where the window lies by the profile's latest clock snapshot. The first call decides which days its
// times of day belong to. Fails if it has any, and the profile has no clock.
bool time_window_place(struct time_window *window, const struct profile *profile, struct time_range *out,
		       struct error *err);

// As a local clock shows it, to the millisecond.
struct short_text format_time_of_day(uint64_t realtime);
