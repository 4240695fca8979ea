#include "report/report.h"

#include "common/base/log.h"
#include "report/views.h"

static void print_origin(struct printer *printer, const char *label, const struct digest *digest)
{
	const struct profile *profile = &digest->profile;
	SCOPED_BUFFER struct buffer command = { 0 };
	SCOPED_BUFFER struct buffer counts = { 0 };
	recording_command_line(profile->recording, &command);
	tally_describe(&profile->tally, &counts);
	const char *whole = buffer_text(&command), *program = strstr(whole, " -- ");
	if (*whole)
		print_line(printer, "%s%s", label, program ? program + strlen(" -- ") : whole);
	print_line(printer, "%s%s, over %s%s", label, buffer_text(&counts),
		   format_duration(profile->last_time - profile->first_time).text,
		   digest->has_hit_the_cap ? "; the rest was not read, for the memory cap" : "");
}

// A profile without a clock was made no later than its file.
static uint64_t time_of_recording(const struct digest *digest, const struct endpoint *input)
{
	struct stat status;
	if (digest->start_realtime || !input_stat(input->path, &status) || !S_ISREG(status.st_mode))
		return digest->start_realtime;
	return (uint64_t)status.st_mtim.tv_sec * NS_PER_SECOND + (uint64_t)status.st_mtim.tv_nsec;
}

static bool print_function(struct view *view, const struct digest *digest, const struct event_digest *event,
			   uint32_t function, const struct endpoint *input, struct error *err)
{
	if (!view_function_heading(view, event, function))
		return true;
	if (view->options->tree)
		return view_caller_tree(view, digest, event, function, err);
	if (view->options->source)
		view_source(view, event, function, time_of_recording(digest, input));
	else
		view_function(view, event, function);
	return true;
}

static void print_event(struct view *view, struct event_digest *event)
{
	const struct report_options *options = view->options;
	if (options->tree) {
		view_tree(view, event);
	} else if (options->stacks) {
		view_stacks(view, event);
	} else if (options->waits) {
		view_waits(view, event);
	} else if (options->interval_ns) {
		view_intervals(view, event);
	} else {
		view_hottest(view, &view->rows, event, 0);
		if (event->waits.wakeups.keys.count)
			view_wakeups(view, event);
	}
}

static bool print_profile(struct view *view, const struct digest *digest, const struct endpoint *input,
			  struct error *err)
{
	const struct report_options *options = view->options;
	const char *typed = options->function ?: options->source;
	uint32_t function = 0;
	if (typed && !view_find_function(view, typed, &function, err))
		return false;
	print_origin(&view->printer, "", digest);
	bool has_any = false,
	     shows_counters = !function && !options->tree && !options->stacks && !options->waits;
	ARRAY_EACH (event, &digest->events) {
		if (event->is_shown)
			view_event_heading(view, event);
		if (event->samples && !function)
			print_event(view, event);
		else if (event->samples && !print_function(view, digest, event, function, input, err))
			return false;
		if (digest_has_counters(digest, event) && shows_counters)
			view_counters(view, digest, event);
		has_any |= event->samples || event->counters.keys.count;
	}
	if (!has_any && digest->profile.tally.samples)
		criteria_explain_empty(&options->criteria, &digest->profile);
	return true;
}

static bool print_comparison(struct view *view, const struct digest *old, const struct digest *new,
			     struct error *err)
{
	print_origin(&view->printer, "old: ", old);
	print_origin(&view->printer, "new: ", new);
	return view_diff(view, old, new, err);
}

// Says what is wrong with the profile, if anything is, and returns the kind of that error.
static enum error_kind report_fault(const struct digest *digest)
{
	struct error fault;
	if (digest->has_hit_the_cap)
		fail(&fault,
		     "stopped at the memory cap of %s, so the report covers only the first %s: raise --max-memory, "
		     "or select less with --time, --focus or --hide",
		     format_size(digest->max_memory_bytes).text,
		     format_duration(digest->profile.last_time - digest->profile.first_time).text);
	else if (ending_is_complete(stream_reader_ending(digest->profile.reader), &fault))
		return ERROR_NONE;
	if (fault.kind == ERROR_DAMAGED)
		log_warning("%s; the report covers what could be read", fault.message);
	else
		error_report(&fault);
	return fault.kind;
}

// A comparison with a part of a profile would show changes that are not there.
static bool read_side(struct digest *digest, const struct endpoint *input, struct error *err)
{
	if (!digest_read(digest, input, err))
		return false;
	return !digest->has_hit_the_cap || !digest->context->options->diff.count ||
	       fail(err, "stopped at the memory cap of %s: raise --max-memory, or select less",
		    format_size(digest->max_memory_bytes).text);
}

static bool read_and_print(struct digest_context *context, struct view *view,
			   const struct stage_options *stage, struct error *err)
{
	bool is_diff = context->options->diff.count;
	SCOPED(digest_deinit) struct digest old = { context };
	SCOPED(digest_deinit) struct digest new = { context };
	if ((is_diff && !read_side(&old, &stage->old_input, err)) || !read_side(&new, &stage->input, err))
		return false;
	SCOPED_FREE uint32_t *modules = is_diff ? modules_to_compare(&old, &new) : NULL;
	rows_init(&view->rows, view->tree, context->options->source ? BY_LINE : context->options->by,
		  modules);
	view->rows.field = context->options->by_field;
	bool is_printed = is_diff ? print_comparison(view, &old, &new, err)
				  : print_profile(view, &new, &stage->input, err);
	rows_deinit(&view->rows);
	if (!is_printed || !output_file_commit(view->printer.file, err)) {
		if (new.has_hit_the_cap)
			report_fault(&new);
		return false;
	}
	findings_finish(&context->findings);
	findings_print(&context->findings);
	warnings_print(&old.profile.warnings);
	warnings_print(&new.profile.warnings);
	enum error_kind old_fault = is_diff ? report_fault(&old) : ERROR_NONE;
	return error_set(err, report_fault(&new) ?: old_fault, "%s", "")->kind == ERROR_NONE;
}

bool report_run(const struct report_options *options, const struct stage_options *stage,
		const struct limits *limits, struct error *err)
{
	SCOPED(output_file_deinit) struct output_file file = { .fd = -1 };
	if (!output_file_open(&file, "-", false, 0, err))
		return false;
	struct digest_context context = { options, *limits };
	bool needs_lines = options->by == BY_LINE || options->source || (options->function && !options->tree);
	call_tree_init(&context.tree, needs_lines ? DETAIL_LINE : DETAIL_FUNCTION);
	struct view view = { options, &context.tree };
	printer_init(&view.printer, &file, options->top);
	context.most_rows = view.printer.most_rows;
	bool is_ok = read_and_print(&context, &view, stage, err);
	printer_deinit(&view.printer);
	findings_deinit(&context.findings);
	call_tree_deinit(&context.tree);
	return is_ok;
}
