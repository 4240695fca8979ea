// The tables that a report is made of. Each prints itself, with a gap before it.
#pragma once

#include "report/digest.h"
#include "report/rows.h"

struct view {
	const struct report_options *options;
	struct call_tree *tree;
	struct rows rows; // As --by says.
	struct printer printer;
};

// hottest.c: the event's name and totals; and self and total for each row, or for those of one function,
// given as a number in the tree's strings, or 0.
void view_event_heading(struct view *view, const struct event_digest *event);
void view_hottest(struct view *view, const struct rows *rows, const struct event_digest *event,
		  uint32_t function);

// function.c: the name in the tree that --function means; and its callers, callees and lines.
bool view_find_function(const struct view *view, uint32_t *function, struct error *err);
void view_function(struct view *view, const struct event_digest *event, uint32_t function);

// counts.c: an event by interval; a group's counters and their ratios, by row or interval; who woke whom.
void view_intervals(struct view *view, const struct event_digest *event);
void view_counters(struct view *view, const struct digest *digest, const struct event_digest *leader);
void view_wakeups(struct view *view, const struct event_digest *event);

// diff.c: the rows whose share changed most, for each event that both profiles have. Fails if there is none.
bool view_diff(struct view *view, const struct digest *old, const struct digest *new, struct error *err);
