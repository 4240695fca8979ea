// A function's source, with self and total beside each line.
#include "common/base/log.h"
#include "report/source_file.h"
#include "report/views.h"

// The profile does not say where a function begins or ends, so lines are shown around those with samples.
enum { CONTEXT_LINES = 4, LONGEST_GAP_SHOWN = 20 };

struct sampled_line {
	uint32_t file, line; // Either is 0 if it is unknown.
	uint64_t self, total;
};

typedef ARRAY(struct sampled_line) sampled_lines;

static int compare_sampled_lines(const void *left, const void *right)
{
	const struct sampled_line *a = left, *b = right;
	return COMPARE(a->file, b->file) ?: COMPARE(a->line, b->line);
}

// A function that is inlined into several modules has a row for each, but its lines are the same.
static sampled_lines lines_of(const struct view *view, const struct event_digest *event, uint32_t function)
{
	SCOPED_WEIGHTS struct row_weights self = rows_self(&view->rows, event);
	SCOPED_WEIGHTS struct row_weights total = rows_total(&view->rows, event);
	SCOPED(sums_deinit) struct sums by_line = { .width = 2 };
	for (uint32_t row = 0; row < rows_count(&view->rows); row++) {
		const struct row_key *key = rows_key(&view->rows, row);
		if (key->name != function || !total.weights[row])
			continue;
		uint64_t *sums =
			sums_for(&by_line, key->file && key->line ? key_pair(key->file, key->line) : 0);
		sums[0] += self.weights[row];
		sums[1] += total.weights[row];
	}
	sampled_lines lines = { 0 };
	for (size_t i = 0; i < by_line.keys.count; i++)
		ARRAY_PUSH(&lines, { by_line.keys.items[i] >> 32, (uint32_t)by_line.keys.items[i],
				     sums_row(&by_line, i)[0], sums_row(&by_line, i)[1] });
	ARRAY_SORT(&lines, compare_sampled_lines);
	return lines;
}

static void print_context(struct printer *printer, struct source_file *file, uint64_t from, uint64_t until)
{
	SCOPED_BUFFER struct buffer text = { 0 };
	for (uint64_t line = from; line < until && source_file_line(file, (uint32_t)line, &text); line++) {
		print_empty_cells(printer, 4);
		print_cell_format(printer, "%u", (uint32_t)line);
		print_cell(printer, buffer_text(&text));
		text.size = 0;
	}
}

// Prints what lies between a sampled line, or 0, and the next.
static void print_lines_between(struct printer *printer, struct source_file *file, uint64_t previous,
				uint64_t next)
{
	if (previous && next - previous <= LONGEST_GAP_SHOWN) {
		print_context(printer, file, previous + 1, next);
		return;
	}
	if (previous) {
		print_context(printer, file, previous + 1, previous + 1 + CONTEXT_LINES);
		print_empty_cells(printer, 4);
		print_cell(printer, "...");
		print_empty_cells(printer, 1);
	}
	print_context(printer, file, next - MIN(next - 1, CONTEXT_LINES), next);
}

static void print_listing(struct printer *printer, const struct event_digest *event, struct source_file *file,
			  const struct sampled_line *first, const struct sampled_line *end)
{
	static const char *const headings[] = { "Self%", "Self", "Total%", "Total", "Line" };
	for (size_t i = 0; i < COUNT_OF(headings); i++)
		print_number_column(printer, headings[i]);
	print_text_column(printer, "Source");
	bool is_too_short = false;
	for (const struct sampled_line *line = first; line < end; line++) {
		SCOPED_BUFFER struct buffer text = { 0 };
		if (file->path) {
			print_lines_between(printer, file, line == first ? 0 : line[-1].line, line->line);
			is_too_short |= !source_file_line(file, line->line, &text);
		}
		print_weight_cells(printer, event, line->self);
		print_weight_cells(printer, event, line->total);
		print_cell_format(printer, "%u", line->line);
		print_cell(printer, buffer_text(&text));
	}
	uint64_t after = (uint64_t)end[-1].line + 1;
	print_context(printer, file, after, after + CONTEXT_LINES);
	print_table(printer, 0);
	if (is_too_short)
		print_line(printer, "The file ends before line %u, so it is not the one that was compiled.",
			   end[-1].line);
}

static void print_file(struct view *view, const struct event_digest *event, uint64_t recorded_at,
		       const struct sampled_line *first, const struct sampled_line *end)
{
	const char *recorded_path = call_tree_text(view->tree, first->file);
	SCOPED(source_file_deinit) struct source_file file = { 0 };
	struct error err;
	if (!source_file_open(&file, recorded_path, &view->options->source_paths, &err))
		log_warning("%s; give --source-path the folder that holds the sources now", err.message);
	bool is_newer = recorded_at && file.modified_ns > recorded_at;
	print_line(&view->printer, "%s%s", file.path ?: recorded_path,
		   is_newer ? " (newer than the profile, so its lines may have moved)" : "");
	print_listing(&view->printer, event, &file, first, end);
}

void view_source(struct view *view, const struct event_digest *event, uint32_t function, uint64_t recorded_at)
{
	sampled_lines lines = lines_of(view, event, function);
	for (size_t first = 0, end = 0; first < lines.count; first = end) {
		const struct sampled_line *line = &lines.items[first];
		while (end < lines.count && lines.items[end].file == line->file)
			end++;
		print_gap(&view->printer);
		if (line->file)
			print_file(view, event, recorded_at, line, &lines.items[end]);
		else
			print_line(&view->printer, "No line is known for %.1f%% self, %.1f%% total%s",
				   percentage(line->self, event->weight),
				   percentage(line->total, event->weight),
				   lines.count == 1 ? "; build with -g, or install the debug file" : "");
	}
	ARRAY_DEINIT(&lines);
}
