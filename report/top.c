#include "report/top.h"

#include <poll.h>

#include "report/terminal.h"
#include "report/views.h"

enum { ITEMS_PER_TURN = 1024, WAIT_MS = 250, LINES_AROUND_THE_TABLE = 7, ROWS_IN_A_PIPE = 25 };

struct top {
	struct report_options options; // Keys change the order.
	struct digest_context context;
	struct digest digest;
	struct output_file file;
	struct terminal terminal;
	uint64_t interval_start, interval_end; // In record time, of the one being added up.

	// The interval that is shown.
	struct call_tree tree;
	event_digests events;
	struct view view;
	uint64_t shown_start, shown_end;

	// What the keys have chosen.
	size_t event;
	// The row, by its names, since numbers last for one interval. NULL follows the first row.
	char *function, *module;
	bool shows_callers, is_paused, must_quit;
};

static void print_status(struct top *top)
{
	const struct profile *profile = &top->digest.profile;
	SCOPED_BUFFER struct buffer counts = { 0 };
	tally_describe(&profile->tally, &counts);
	print_line(&top->view.printer, "%.1f to %.1f s%s; so far %s",
		   (double)(top->shown_start - profile->first_time) / (double)NS_PER_SECOND,
		   (double)(top->shown_end - profile->first_time) / (double)NS_PER_SECOND,
		   top->is_paused ? " (paused)" : "", buffer_text(&counts));
}

static void print_plain_tables(struct top *top)
{
	print_status(top);
	ARRAY_EACH (event, &top->events) {
		if (event->is_shown)
			view_event_heading(&top->view, event);
		if (event->samples)
			view_hottest(&top->view, &top->view.rows, event, 0);
	}
	print_gap(&top->view.printer);
}

static bool is_chosen(const struct top *top, uint32_t row)
{
	const struct row_key *key = rows_key(&top->view.rows, row);
	return !strcmp(call_tree_text(&top->tree, key->name), top->function) &&
	       !strcmp(call_tree_text(&top->tree, key->module), top->module);
}

// Moves the choice up (-1) or down (1) or leaves it (0), and scrolls to it. Returns its place among the rows
// on the screen.
static size_t choose_row(struct top *top, int step)
{
	const struct rows *rows = &top->view.rows;
	SCOPED_WEIGHTS struct row_weights self = rows_self(rows, &top->events.items[top->event]);
	SCOPED_WEIGHTS struct row_weights total = rows_total(rows, &top->events.items[top->event]);
	SCOPED_ARRAY standings list = view_rank_rows(&top->view, rows, &self, &total, 0);
	size_t count = list.count, place = 0;
	while (top->function && place < count && !is_chosen(top, list.items[place].number))
		place++;
	place = place == count ? 0 : MIN(place + (step > 0) - (step < 0 && place), count - 1);
	top->view.first_row = place - MIN(place, top->view.printer.most_rows - 1);
	if (count && (step || top->shows_callers || top->function)) {
		const struct row_key *key = rows_key(rows, list.items[place].number);
		free(top->function);
		free(top->module);
		top->function = xstrdup(call_tree_text(&top->tree, key->name));
		top->module = xstrdup(call_tree_text(&top->tree, key->module));
	}
	return place - top->view.first_row;
}

static void draw_callers(struct top *top, const struct event_digest *event)
{
	uint32_t function = intern_text(&top->tree.strings, top->function);
	struct error err;
	if (view_function_heading(&top->view, event, function) &&
	    !view_caller_tree(&top->view, &top->digest, event, function, &err))
		print_line(&top->view.printer, "%s", err.message);
}

static void draw_screen(struct top *top)
{
	struct printer *printer = &top->view.printer;
	const struct event_digest *event = &top->events.items[top->event];
	printer_begin_screen(printer, LINES_AROUND_THE_TABLE, top->options.top);
	print_status(top);
	print_line(printer, "Up/Down: choose  Enter: %s  s: sort  e: event  p: pause  q: quit",
		   top->shows_callers ? "back" : "callers");
	view_event_heading(&top->view, event);
	if (top->shows_callers && top->function) {
		draw_callers(top, event);
	} else if (event->samples) {
		printer->marked_row = choose_row(top, 0) + 1;
		view_hottest(&top->view, &top->view.rows, event, 0);
	}
	printer_end_screen(printer);
}

static void choose_next_event(struct top *top)
{
	for (size_t tries = 0; tries < top->events.count; tries++)
		if (top->events.items[top->event = (top->event + 1) % top->events.count].is_shown)
			return;
}

static void obey_key(struct top *top, int key)
{
	if ((key == KEY_UP || key == 'k' || key == KEY_DOWN || key == 'j') && !top->shows_callers) {
		choose_row(top, key == KEY_UP || key == 'k' ? -1 : 1);
	} else if ((key == '\n' || key == 'c' || key == KEY_RIGHT) && !top->shows_callers) {
		top->shows_callers = true;
		choose_row(top, 0);
	} else if (key == '\n' || key == 'c' || key == KEY_LEFT || key == KEY_ESCAPE) {
		top->shows_callers = false;
	} else if (key == 's') {
		top->options.sort = top->options.sort == SORT_SELF ? SORT_TOTAL : SORT_SELF;
	} else if (key == 'e') {
		choose_next_event(top);
	}
	top->is_paused ^= key == 'p' || key == ' ';
	top->must_quit |= key == 'q';
}

static void drop_shown_interval(struct top *top)
{
	rows_deinit(&top->view.rows);
	event_digests_deinit(&top->events);
	call_tree_deinit(&top->tree);
}

static void end_interval(struct top *top, uint64_t time)
{
	if (top->is_paused) {
		struct call_tree tree;
		event_digests events = digest_take_events(&top->digest, &tree);
		event_digests_deinit(&events);
		call_tree_deinit(&tree);
		return;
	}
	drop_shown_interval(top);
	top->events = digest_take_events(&top->digest, &top->tree);
	rows_init(&top->view.rows, &top->tree, BY_FUNCTION, NULL);
	top->shown_start = top->interval_start ?: time;
	top->shown_end = time;
	if (!top->events.items[top->event].is_shown)
		choose_next_event(top);
	if (top->terminal.fd >= 0)
		draw_screen(top);
	else
		print_plain_tables(top);
}

static void take_item(struct top *top, struct item *item)
{
	uint64_t length_ns = top->options.refresh_ns;
	if (item->time && item->time >= top->interval_end) {
		if (top->interval_end)
			end_interval(top, top->interval_end);
		top->interval_start = item->time - (item->time - top->digest.profile.first_time) % length_ns;
		top->interval_end = top->interval_start + length_ns;
	}
	digest_add(&top->digest, item);
}

static void wait_for_input(struct top *top, int timeout_ms)
{
	struct pollfd watched[] = { { stream_reader_fd(top->digest.profile.reader), POLLIN },
				    { top->file.fd, 0 },
				    { top->terminal.fd, POLLIN } };
	poll(watched, COUNT_OF(watched), timeout_ms);
	top->must_quit |= watched[1].revents != 0; // Nobody is left to read the tables.
	for (int key; watched[2].revents && (key = terminal_read_key(&top->terminal)) != KEY_NONE;) {
		obey_key(top, key);
		draw_screen(top);
	}
	if (top->terminal.fd >= 0 && printer_screen_has_changed(&top->view.printer))
		draw_screen(top);
}

static bool follow_stream(struct top *top, struct error *err)
{
	struct profile *profile = &top->digest.profile;
	enum read_result result = READ_RECORD;
	while (result != READ_END && !top->must_quit && !stage_interrupted) {
		struct item item;
		wait_for_input(top, result == READ_WAIT ? WAIT_MS : 0);
		for (int i = 0; i < ITEMS_PER_TURN && (result = profile_next(profile, &item)) == READ_RECORD;
		     i++)
			take_item(top, &item);
		if (!selector_check(&top->digest.selector, err) || !output_file_flush(&top->file, err))
			return false;
		if (digest_is_over_the_cap(&top->digest))
			return fail(
				err,
				"stopped at the memory cap of %s: raise --max-memory, or shorten --refresh",
				format_size(top->digest.max_memory_bytes).text);
	}
	if (result != READ_END)
		return true;
	end_interval(top, profile->last_time);
	return output_file_flush(&top->file, err) &&
	       ending_is_complete(stream_reader_ending(profile->reader), err);
}

bool top_run(const struct report_options *options, const struct stage_options *stage,
	     const struct limits *limits, struct error *err)
{
	struct top top = { *options, { &top.options, *limits }, { &top.context }, .file.fd = -1 };
	top.view = (struct view){ &top.options, &top.tree };
	call_tree_init(&top.context.tree, DETAIL_FUNCTION);
	bool is_ok = output_file_open(&top.file, "-", false, 0, err) &&
		     digest_open(&top.digest, &stage->input, err) &&
		     (top.digest.events.count || fail(err, "the stream has no event"));
	if (is_ok) {
		printer_init(&top.view.printer, &top.file, options->top ?: ROWS_IN_A_PIPE);
		if (terminal_open(&top.terminal)) {
			printer_make_room(&top.view.printer);
			end_interval(&top, 0);
		}
		is_ok = follow_stream(&top, err);
		terminal_close(&top.terminal);
		findings_finish(&top.context.findings);
		findings_print(&top.context.findings);
		warnings_print(&top.digest.profile.warnings);
	}
	drop_shown_interval(&top);
	free(top.function);
	free(top.module);
	printer_deinit(&top.view.printer);
	digest_deinit(&top.digest);
	findings_deinit(&top.context.findings);
	call_tree_deinit(&top.context.tree);
	output_file_deinit(&top.file);
	return is_ok;
}
