// The main table of a report: self and total for each row.
#include "common/base/units.h"
#include "report/views.h"

// Where periods vary, the share of the samples says little, so that of their periods is given.
static void print_selected_share(struct printer *printer, const struct event_digest *event)
{
	bool is_by_period = event_is_weighted_by_period(event->event, WEIGHT_DEFAULT);
	bool is_time = is_by_period && event_unit(event->event) == UNIT_NANOSECONDS;
	uint64_t part = is_by_period ? event->period_sum : event->samples;
	uint64_t whole = is_by_period ? event->all_period_sum : event->all_samples;
	print_line(printer, "selected: %.1f%% of %s%s", percentage(part, whole),
		   (is_time ? format_duration(whole) : format_count(whole)).text,
		   is_time        ? ""
		   : is_by_period ? " events"
				  : " samples");
}

void view_event_heading(struct view *view, const struct event_digest *event)
{
	SCOPED_BUFFER struct buffer text = { 0 };
	buffer_printf(&text, "%s sample%s", format_count(event->samples).text,
		      event->samples == 1 ? "" : "s");
	if (counter_never_ran(event->times))
		buffer_append_text(&text, ", since it never got a counter");
	else if (counter_is_multiplexed(event->times))
		buffer_printf(&text, ", ~%s events (an estimate: it ran %.0f%% of the time)",
			      format_count(event->period_sum).text,
			      percentage(event->times.running_ns, event->times.enabled_ns));
	else if (event->is_by_field && !event_records_every_occurrence(event->event))
		buffer_printf(&text, " of %s events, in which %s adds up to ~%s (an estimate)",
			      format_count(event->period_sum).text, view->options->criteria.weight_field,
			      format_count(event->weight).text);
	else if (event->is_by_field)
		buffer_printf(&text, ", in which %s adds up to %s", view->options->criteria.weight_field,
			      format_count(event->weight).text);
	else if (event->samples && event_unit(event->event) == UNIT_NANOSECONDS)
		buffer_printf(&text, ", %s", format_duration(event->period_sum).text);
	else if (event->period_sum != event->samples || (event->samples && event->is_by_period))
		buffer_printf(&text, ", %s events", format_count(event->period_sum).text);
	if (event->blocked_ns || event->runnable_ns)
		buffer_printf(&text, " (%s blocked, %s runnable)", format_duration(event->blocked_ns).text,
			      format_duration(event->runnable_ns).text);
	print_gap(&view->printer);
	print_line(&view->printer, "%s: %s", event->event->name, buffer_text(&text));
	if (criteria_drop_samples(&view->options->criteria) && event->all_samples)
		print_selected_share(&view->printer, event);
}

void print_weight_cells(struct printer *printer, const struct event_digest *event, uint64_t weight)
{
	print_share_cell(printer, weight, event->weight);
	print_amount_cell(printer, weight, digest_weighs_time(event));
}

standings view_rank_rows(const struct view *view, const struct rows *rows, const struct row_weights *self,
			 const struct row_weights *total, uint32_t function)
{
	bool is_by_total = function || view->options->sort == SORT_TOTAL;
	standings list = { 0 };
	for (uint32_t row = 0; row < rows_count(rows); row++)
		if (total->weights[row] && (!function || rows_key(rows, row)->name == function))
			ARRAY_PUSH(&list, { row, (is_by_total ? total : self)->weights[row],
					    (is_by_total ? self : total)->weights[row] });
	standings_sort(&list);
	return list;
}

void view_hottest(struct view *view, const struct rows *rows, const struct event_digest *event,
		  uint32_t function)
{
	SCOPED_WEIGHTS struct row_weights self = rows_self(rows, event);
	SCOPED_WEIGHTS struct row_weights total = rows_total(rows, event);
	SCOPED_ARRAY standings list = view_rank_rows(view, rows, &self, &total, function);
	struct printer *printer = &view->printer;
	bool has_callers = rows_are_frames(rows->by);
	if (has_callers) {
		print_number_column(printer, "Self%");
		print_number_column(printer, "Self");
	}
	print_number_column(printer, "Total%");
	print_number_column(printer, "Total");
	rows_print_columns(rows, printer);
	for (size_t i = 0; i < printer_rows_to_fill(printer, list.count - view->first_row); i++) {
		uint32_t row = list.items[view->first_row + i].number;
		if (has_callers)
			print_weight_cells(printer, event, self.weights[row]);
		print_weight_cells(printer, event, total.weights[row]);
		rows_print_cells(rows, row, printer);
	}
	print_table(printer, list.count - view->first_row);
}
