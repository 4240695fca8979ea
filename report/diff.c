// What changed between two profiles. Shares are compared, since two recordings seldom have the same length.
#include <math.h>

#include "common/base/units.h"
#include "report/views.h"

// The weight of each row in one profile.
struct side {
	const struct event_digest *event;
	struct row_weights rows;
};

static struct side side_of(const struct view *view, const struct event_digest *event)
{
	return (struct side){ event, (view->options->sort == SORT_TOTAL ? rows_total : rows_self)(&view->rows,
												  event) };
}

static double share_of(const struct side *side, uint32_t row)
{
	return percentage(side->rows.weights[row], side->event->weight);
}

static void print_side_cells(struct printer *printer, const struct side *side, uint32_t row)
{
	print_share_cell(printer, side->rows.weights[row], side->event->weight);
	print_amount_cell(printer, side->rows.weights[row], digest_weighs_time(side->event));
}

static void print_changes(struct view *view, const struct side *old, const struct side *new)
{
	standings list = { 0 };
	for (uint32_t row = 0; row < rows_count(&view->rows); row++) {
		double change = fabs(share_of(new, row) - share_of(old, row));
		if (old->rows.weights[row] || new->rows.weights[row])
			ARRAY_PUSH(&list, { row, (uint64_t)llround(change * 1e6), new->rows.weights[row] });
	}
	standings_sort(&list);
	struct printer *printer = &view->printer;
	static const char *const headings[] = { "Change", "Old%", "Old", "New%", "New" };
	for (size_t i = 0; i < COUNT_OF(headings); i++)
		print_number_column(printer, headings[i]);
	rows_print_columns(&view->rows, printer);
	for (size_t i = 0; i < printer_rows_to_fill(printer, list.count); i++) {
		uint32_t row = list.items[i].number;
		print_cell_format(printer, "%+.1f%%", share_of(new, row) - share_of(old, row));
		print_side_cells(printer, old, row);
		print_side_cells(printer, new, row);
		rows_print_cells(&view->rows, row, printer);
	}
	print_table(printer, list.count);
	ARRAY_DEINIT(&list);
}

static void compare_event(struct view *view, const struct event_digest *old_event,
			  const struct event_digest *new_event)
{
	struct side old = side_of(view, old_event), new = side_of(view, new_event);
	print_gap(&view->printer);
	print_line(&view->printer, "%s: %s samples before, %s now; change in %s share",
		   new_event->event->name, format_count(old_event->samples).text,
		   format_count(new_event->samples).text,
		   view->options->sort == SORT_TOTAL ? "total" : "self");
	print_changes(view, &old, &new);
	row_weights_deinit(&old.rows);
	row_weights_deinit(&new.rows);
}

// The same name is best. Failing that the same counter will do, as for cycles and cycles:u; tracepoints and
// other PMUs have numbers that differ between machines.
static const struct event_digest *counterpart(const struct digest *digest, const struct event *event)
{
	const struct event_digest *same_counter = NULL;
	ARRAY_EACH (other, &digest->events) {
		const struct perf_event_attr *a = &event->attr, *b = &other->event->attr;
		if (other->is_shown && !strcmp(other->event->name, event->name))
			return other;
		if (other->is_shown && !same_counter && other->event->role == event->role &&
		    a->type <= PERF_TYPE_SOFTWARE && a->type == b->type && a->config == b->config)
			same_counter = other;
	}
	return same_counter;
}

static void name_unmatched_events(struct view *view, const struct digest *digest, const struct digest *other,
				  const char *age)
{
	ARRAY_EACH (event, &digest->events) {
		if (!event->is_shown || counterpart(other, event->event))
			continue;
		print_gap(&view->printer);
		print_line(&view->printer, "%s: only in the %s profile", event->event->name, age);
	}
}

bool view_diff(struct view *view, const struct digest *old, const struct digest *new, struct error *err)
{
	size_t compared = 0;
	ARRAY_EACH (event, &new->events) {
		const struct event_digest *before = event->is_shown ? counterpart(old, event->event) : NULL;
		if (before)
			compare_event(view, before, event);
		compared += before != NULL;
	}
	name_unmatched_events(view, old, new, "old");
	name_unmatched_events(view, new, old, "new");
	return compared || fail(err, "the two profiles have no event in common");
}
