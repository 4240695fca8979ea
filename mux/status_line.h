// The one line that shows a run's progress on a terminal: figures for a recording, a bar for a conversion.
#pragma once

#include "common/profile/profile.h"

// All zeros is a line that is never shown.
struct status_line {
	bool is_enabled, has_color, is_shown;
	int own_row; // The terminal's last, while it is kept from scrolling; else 0.
	uint64_t start_ns, drawn_ns;
	// Samples a second, and where in the stream that was measured.
	uint64_t rate, rate_time, rate_samples;
};

// Enables it if standard error is a terminal that can redraw a line and -q was not given.
void status_line_init(struct status_line *line);

// Redraws it, if that is due.
void status_line_update(struct status_line *line, const struct profile *profile);

void status_line_clear(struct status_line *line);
