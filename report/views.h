// The tables that a report is made of.
#pragma once

#include "report/digest.h"
#include "report/rows.h"

struct view {
	const struct report_options *options;
	struct call_tree *tree;
	struct rows rows; // As --by says.
	struct printer printer;
	size_t first_row; // How far top has scrolled the table of the hottest.
};

// A function is given as the number of its name in the tree's strings, and 0 stands for none.

// hottest.c: the event's name and totals; and self and total for each row, or for those of one function.
void view_event_heading(struct view *view, const struct event_digest *event);
void view_hottest(struct view *view, const struct rows *rows, const struct event_digest *event,
		  uint32_t function);
// The rows of that table, in its order.
standings view_rank_rows(const struct view *view, const struct rows *rows, const struct row_weights *self,
			 const struct row_weights *total, uint32_t function);
void print_weight_cells(struct printer *printer, const struct event_digest *event, uint64_t weight);

// function.c: the function that a typed name means; a line with its self and total, which returns whether it
// has any weight; and its callers, callees and lines.
bool view_find_function(const struct view *view, const char *typed, uint32_t *function, struct error *err);
bool view_function_heading(struct view *view, const struct event_digest *event, uint32_t function);
void view_function(struct view *view, const struct event_digest *event, uint32_t function);

// source.c: a function's source files. `recorded_at` is the time of day of the profile, or 0.
void view_source(struct view *view, const struct event_digest *event, uint32_t function,
		 uint64_t recorded_at);

// tree.c: the call tree from the top; and the callers of a function, which fails at the memory cap.
void view_tree(struct view *view, const struct event_digest *event);
bool view_caller_tree(struct view *view, const struct digest *digest, const struct event_digest *event,
		      uint32_t function, struct error *err);

// stacks.c: the heaviest whole stacks.
void view_stacks(struct view *view, const struct event_digest *event);

// waits.c: the longest single waits.
void view_waits(struct view *view, const struct event_digest *event);

// counts.c: an event by interval; a group's counters and their ratios, by row or interval; who woke whom.
void view_intervals(struct view *view, const struct event_digest *event);
void view_counters(struct view *view, const struct digest *digest, const struct event_digest *leader);
void view_wakeups(struct view *view, const struct event_digest *event);

// diff.c: the rows that changed most, for each event that both profiles have. Fails if there is none.
bool view_diff(struct view *view, const struct digest *old, const struct digest *new, struct error *err);

// For rows_init, before view_diff. The caller frees it.
uint32_t *modules_to_compare(const struct digest *old, const struct digest *new);
