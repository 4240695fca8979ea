#include "report/report.h"

#include "common/base/log.h"
#include "common/base/units.h"
#include "report/views.h"

static void print_origin(struct printer *printer, const char *label, const struct profile *profile)
{
	SCOPED_BUFFER struct buffer command = { 0 };
	SCOPED_BUFFER struct buffer counts = { 0 };
	recording_command_line(profile->recording, &command);
	tally_describe(&profile->tally, &counts);
	const char *whole = buffer_text(&command), *program = strstr(whole, " -- ");
	if (*whole)
		print_line(printer, "%s%s", label, program ? program + strlen(" -- ") : whole);
	print_line(printer, "%s%s, over %s", label, buffer_text(&counts),
		   format_duration(profile->last_time - profile->first_time).text);
}

static void print_event(struct view *view, const struct event_digest *event, uint32_t function)
{
	view_event_heading(view, event);
	if (!event->samples)
		return;
	if (function) {
		view_function(view, event, function);
	} else if (view->options->interval_ns) {
		view_intervals(view, event);
	} else {
		view_hottest(view, &view->rows, event, 0);
		if (event->wakeups.keys.count)
			view_wakeups(view, event);
	}
}

static bool print_profile(struct view *view, const struct digest *digest, struct error *err)
{
	uint32_t function = 0;
	if (view->options->function && !view_find_function(view, &function, err))
		return false;
	print_origin(&view->printer, "", &digest->profile);
	bool has_any = false;
	ARRAY_EACH (event, &digest->events) {
		if (event->is_shown)
			print_event(view, event, function);
		if (digest_has_counters(digest, event) && !function)
			view_counters(view, digest, event);
		has_any |= event->samples || event->counters.keys.count;
	}
	if (!has_any && digest->profile.tally.samples)
		log_notice("no sample passes the filters; --by thread lists the names and ids");
	return true;
}

static bool print_comparison(struct view *view, const struct digest *old, const struct digest *new,
			     struct error *err)
{
	print_origin(&view->printer, "old: ", &old->profile);
	print_origin(&view->printer, "new: ", &new->profile);
	return view_diff(view, old, new, err);
}

static bool print_report(const struct digest *old, const struct digest *new, struct error *err)
{
	SCOPED(output_file_deinit) struct output_file file = { .fd = -1 };
	if (!output_file_open(&file, "-", false, 0, err))
		return false;
	struct view view = { new->options, new->tree };
	rows_init(&view.rows, view.tree, view.options->by);
	printer_init(&view.printer, &file, view.options->top);
	bool is_ok =
		view.options->diff ? print_comparison(&view, old, new, err) : print_profile(&view, new, err);
	printer_deinit(&view.printer);
	rows_deinit(&view.rows);
	return is_ok && output_file_commit(&file, err);
}

// Says what is wrong with the profile, if anything is, and returns the kind of that error.
static enum error_kind report_faults(struct digest *digest)
{
	findings_print(&digest->findings);
	warnings_print(&digest->profile.warnings);
	struct error fault;
	if (ending_is_complete(stream_reader_ending(digest->profile.reader), &fault))
		return ERROR_NONE;
	if (fault.kind == ERROR_DAMAGED)
		log_warning("%s; the report covers what could be read", fault.message);
	else
		error_report(&fault);
	return fault.kind;
}

bool report_run(const struct report_options *options, const struct endpoint *input,
		const struct endpoint *old_input, struct error *err)
{
	SCOPED(call_tree_deinit) struct call_tree tree;
	call_tree_init(&tree, DETAIL_LINE);
	SCOPED(digest_deinit) struct digest old = { options, &tree };
	SCOPED(digest_deinit) struct digest new = { options, &tree };
	if ((options->diff && !digest_read(&old, old_input, err)) || !digest_read(&new, input, err) ||
	    !print_report(&old, &new, err))
		return false;
	enum error_kind old_fault = options->diff ? report_faults(&old) : ERROR_NONE;
	return error_set(err, report_faults(&new) ?: old_fault, "%s", "")->kind == ERROR_NONE;
}
