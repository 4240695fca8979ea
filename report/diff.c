// What changed between two profiles, in their own unit. What sampling alone would explain is left out.
#include <math.h>

#include "common/base/log.h"
#include "common/profile/counterpart.h"
#include "common/profile/renamed_modules.h"
#include "report/views.h"

enum { NOISE_DEVIATIONS = 3 };

// The weight of each row in one profile.
struct side {
	const struct event_digest *event;
	struct row_weights rows, samples;
	double scale; // 1 unless the side is normalized.
};

static struct side side_of(const struct view *view, const struct event_digest *event, double scale)
{
	bool is_total = view->options->sort == SORT_TOTAL;
	return (struct side){ event, rows_add_up(&view->rows, event, is_total, SUM_WEIGHT),
			      rows_add_up(&view->rows, event, is_total, SUM_COUNT), scale };
}

static void side_deinit(struct side *side)
{
	row_weights_deinit(&side->rows);
	row_weights_deinit(&side->samples);
}

static uint64_t scaled(const struct side *side, uint64_t weight)
{
	return side->scale == 1 ? weight
				: (uint64_t)fmin((double)weight * side->scale + 0.5, (double)INT64_MAX);
}

// What one sample of the row stands for, or 0 where nothing is left to chance. A field's values may differ
// from one row to the next by orders of magnitude, so they come from the other side if this one has none.
static double sample_weight_of(const struct side *side, const struct side *other, uint32_t row)
{
	const struct event_digest *event = side->event;
	if (!event->samples || event_records_every_occurrence(event->event))
		return 0;
	const struct side *source = side->samples.weights[row] ? side : other;
	if (!event->is_by_field || !source->event->period_sum)
		return (double)event->weight / (double)event->samples * side->scale;
	double mean_value = (double)source->rows.weights[row] / (double)source->samples.weights[row] *
			    (double)source->event->samples / (double)source->event->period_sum;
	return mean_value * (double)event->period_sum / (double)event->samples * side->scale;
}

// The number of samples in a row is a Poisson variable. At unlike rates a row that is empty by chance would
// seem to have no noise, so each side's is also reckoned from the other's weight, and the larger sum counts.
static double deviation_of(const struct side *old, const struct side *new, uint32_t row)
{
	double before = (double)old->rows.weights[row] * old->scale, now = (double)new->rows.weights[row];
	double old_sample = sample_weight_of(old, new, row), new_sample = sample_weight_of(new, old, row);
	return sqrt(fmax(before * old_sample + now * new_sample, now * old_sample + before * new_sample));
}

static uint64_t distance(uint64_t a, uint64_t b)
{
	return MAX(a, b) - MIN(a, b);
}

static struct short_text format_weight(const struct event_digest *event, uint64_t weight)
{
	return digest_weighs_time(event) && weight ? format_duration(weight) : format_count(weight);
}

static const char *sign_of_change(uint64_t old, uint64_t new)
{
	return new > old ? "+" : new < old ? "-" : "";
}

static void print_change(struct view *view, const struct side *old, const struct side *new, uint32_t row)
{
	struct printer *printer = &view->printer;
	uint64_t before = scaled(old, old->rows.weights[row]), now = new->rows.weights[row];
	const char *sign = sign_of_change(before, now);
	print_cell_format(printer, "%s%s", sign, format_weight(new->event, distance(before, now)).text);
	if (before)
		print_cell_format(printer, "%s%.0f%%", sign, percentage(distance(before, now), before));
	else
		print_cell(printer, "new");
	print_share_cell(printer, old->rows.weights[row], old->event->weight);
	print_cell(printer, format_weight(old->event, before).text);
	print_weight_cells(printer, new->event, now);
	rows_print_cells(&view->rows, row, printer);
}

static void print_changes(struct view *view, const struct side *old, const struct side *new)
{
	SCOPED_ARRAY standings list = { 0 };
	size_t left_out = 0;
	for (uint32_t row = 0; row < rows_count(&view->rows); row++) {
		if (!old->rows.weights[row] && !new->rows.weights[row])
			continue;
		uint64_t change = distance(scaled(old, old->rows.weights[row]), new->rows.weights[row]);
		double noise = NOISE_DEVIATIONS * deviation_of(old, new, row);
		if ((double)change > noise || log_level >= LOG_VERBOSE)
			ARRAY_PUSH(&list, { row, change, new->rows.weights[row] });
		else
			left_out++;
	}
	standings_sort(&list);
	struct printer *printer = &view->printer;
	if (list.count) {
		static const char *const headings[] = { "Change", "Change%", "Old%", "Old", "New%", "New" };
		for (size_t i = 0; i < COUNT_OF(headings); i++)
			print_number_column(printer, headings[i]);
		rows_print_columns(&view->rows, printer);
		for (size_t i = 0; i < printer_rows_to_fill(printer, list.count); i++)
			print_change(view, old, new, list.items[i].number);
		print_table(printer, list.count);
	}
	if (left_out)
		print_line(printer, "  %s%s unchanged, or within sampling noise (-v shows them)",
			   list.count ? "... and " : "all ", format_count(left_out).text);
}

static void print_totals(struct view *view, const struct event_digest *old, const struct event_digest *new)
{
	struct printer *printer = &view->printer;
	print_gap(printer);
	print_line(printer, "%s: %s before, %s now (%s%s), in %s and %s samples", new->event->name,
		   format_weight(old, old->weight).text, format_weight(new, new->weight).text,
		   sign_of_change(old->weight, new->weight),
		   format_weight(new, distance(old->weight, new->weight)).text,
		   format_count(old->samples).text, format_count(new->samples).text);
	if (strcmp(old->event->name, new->event->name) != 0)
		print_line(printer, "the event was %s before", old->event->name);
	if (criteria_drop_samples(&view->options->criteria))
		print_line(printer, "selected: %.1f%% before, %.1f%% now",
			   percentage(old->period_sum, old->all_period_sum),
			   percentage(new->period_sum, new->all_period_sum));
	print_line(printer, "Change in %s%s", view->options->sort == SORT_TOTAL ? "total" : "self",
		   view->options->normalize ? ", with the old profile scaled to the same total" : "");
}

static bool compare_event(struct view *view, const struct event_digest *old_event,
			  const struct event_digest *new_event, struct error *err)
{
	if (!events_can_be_compared(old_event->event, new_event->event, err))
		return false;
	bool is_scaled = view->options->normalize && old_event->weight;
	struct side old = side_of(view, old_event,
				  is_scaled ? (double)new_event->weight / (double)old_event->weight : 1);
	struct side new = side_of(view, new_event, 1);
	print_totals(view, old_event, new_event);
	print_changes(view, &old, &new);
	side_deinit(&old);
	side_deinit(&new);
	return true;
}

static const struct event_digest *counterpart(const struct event *event, const struct digest *own,
					      const struct digest *other)
{
	const struct event *found =
		event_counterpart(event, own->profile.recording, other->profile.recording);
	return found && other->events.items[found->index].is_shown ? &other->events.items[found->index]
								   : NULL;
}

static void name_unmatched_events(struct view *view, const struct digest *digest, const struct digest *other,
				  const char *age)
{
	ARRAY_EACH (event, &digest->events) {
		if (!event->is_shown || counterpart(event->event, digest, other))
			continue;
		print_gap(&view->printer);
		print_line(&view->printer, "%s: only in the %s profile", event->event->name, age);
	}
}

static void mark_stacks(const struct digest *digest, uint8_t side, uint8_t *sides)
{
	ARRAY_EACH (event, &digest->events)
		ARRAY_EACH (node, &event->amounts.keys)
			sides[*node] |= side;
}

uint32_t *modules_to_compare(const struct digest *old, const struct digest *new)
{
	const struct call_tree *tree = &new->context->tree;
	SCOPED_FREE uint8_t *sides = xcalloc(tree->nodes.count, sizeof(*sides));
	mark_stacks(old, IN_OLD_PROFILE, sides);
	mark_stacks(new, IN_NEW_PROFILE, sides);
	return follow_renamed_modules(tree, sides);
}

bool view_diff(struct view *view, const struct digest *old, const struct digest *new, struct error *err)
{
	size_t compared = 0;
	ARRAY_EACH (event, &new->events) {
		const struct event_digest *before =
			event->is_shown ? counterpart(event->event, new, old) : NULL;
		if (before && !compare_event(view, before, event, err))
			return false;
		compared += before != NULL;
	}
	name_unmatched_events(view, old, new, "old");
	name_unmatched_events(view, new, old, "new");
	return compared || fail(err, "the two profiles have no event in common");
}
