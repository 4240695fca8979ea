#include "report/rows.h"

#include "common/base/text.h"
#include "report/digest.h"

// Deeper rows give their depth as a number, or the size of a tree would be the square of its depth.
enum { INDENT = 2, DEEPEST_INDENTED = 200 };

static struct row_key key_of_frame(struct call_tree *tree, uint32_t number, enum report_rows by,
				   const uint32_t *modules)
{
	const struct tree_frame *frame = call_tree_frame(tree, number);
	if (!number)
		return (struct row_key){ .name = intern_text(&tree->strings, "[no stack]") };
	const char *path = call_tree_text(
		tree, tree->modules.items[modules && by != BY_MODULE ? modules[number] : frame->module].path);
	uint32_t module = intern_text(&tree->strings, base_name(path));
	if (by == BY_MODULE && frame->module)
		return (struct row_key){ .name = module ? module : intern_text(&tree->strings, "[unknown]") };
	if (by == BY_LINE)
		return (struct row_key){ frame->name, module, frame->file, frame->line };
	return (struct row_key){ frame->name, module };
}

void rows_init(struct rows *rows, struct call_tree *tree, enum report_rows by, const uint32_t *modules)
{
	size_t frame_count = tree->frames.entries.count;
	*rows = (struct rows){ tree, by, .row_of_frame = xcalloc(frame_count, sizeof(*rows->row_of_frame)) };
	for (uint32_t frame = 0; frame < frame_count; frame++) {
		const struct row_key key = key_of_frame(tree, frame, by, modules);
		rows->row_of_frame[frame] = intern_bytes(&rows->keys, &key, sizeof(key));
	}
}

void rows_deinit(struct rows *rows)
{
	intern_deinit(&rows->keys);
	free(rows->row_of_frame);
}

void rows_print_columns(const struct rows *rows, struct printer *printer)
{
	static const char *const headings[] = {
		[BY_MODULE] = "Module", [BY_THREAD] = "Thread", [BY_PROCESS] = "Process", [BY_COMM] = "Comm"
	};
	if (rows->by == BY_FUNCTION || rows->by == BY_LINE)
		print_text_column(printer, "Module");
	if (rows->by == BY_LINE)
		print_text_column(printer, "Line");
	if (rows->by == BY_FUNCTION || rows->by == BY_LINE)
		print_name_column(printer, "Function");
	else
		print_text_column(printer, rows->by == BY_FIELD ? rows->field : headings[rows->by]);
}

void rows_print_indented_cells(const struct rows *rows, uint32_t row, uint32_t depth, struct printer *printer)
{
	const struct row_key *key = rows_key(rows, row);
	const char *file = base_name(call_tree_text(rows->tree, key->file));
	if (rows->by == BY_FUNCTION || rows->by == BY_LINE)
		print_cell(printer, call_tree_text(rows->tree, key->module));
	if (rows->by == BY_LINE && key->line)
		print_cell_format(printer, "%s:%u", file, key->line);
	else if (rows->by == BY_LINE)
		print_cell(printer, *file ? file : "-");
	const char *name = call_tree_text(rows->tree, key->name);
	if (depth > DEEPEST_INDENTED)
		print_cell_format(printer, "%*s[%u] %s", INDENT * DEEPEST_INDENTED, "", depth, name);
	else
		print_cell_format(printer, "%*s%s", INDENT * (int)depth, "", name);
}

void rows_print_cells(const struct rows *rows, uint32_t row, struct printer *printer)
{
	rows_print_indented_cells(rows, row, 0, printer);
}

static int compare_standings(const void *left, const void *right)
{
	const struct standing *a = left, *b = right;
	if (a->first != b->first)
		return COMPARE(b->first, a->first);
	return a->second != b->second ? COMPARE(b->second, a->second) : COMPARE(a->number, b->number);
}

void standings_sort(standings *list)
{
	ARRAY_SORT(list, compare_standings);
}

struct row_weights row_weights_create(const struct rows *rows)
{
	return (struct row_weights){ xcalloc(rows_count(rows), sizeof(uint64_t)),
				     xcalloc(rows_count(rows), sizeof(uint32_t)) };
}

void row_weights_deinit(struct row_weights *weights)
{
	free(weights->weights);
	free(weights->last_stack);
}

struct row_weights rows_add_up(const struct rows *rows, const struct event_digest *event, bool with_callers,
			       size_t column)
{
	struct row_weights weights = row_weights_create(rows);
	for (uint32_t stack = 0; stack < event->amounts.keys.count; stack++) {
		uint32_t node = (uint32_t)event->amounts.keys.items[stack];
		if (!with_callers)
			node = call_tree_self_node(rows->tree, event->event, node);
		do {
			row_weights_add(&weights, rows_of_node(rows, node), stack,
					sums_row(&event->amounts, stack)[column]);
			node = rows->tree->nodes.items[node].parent;
		} while (with_callers && node != TREE_ROOT);
	}
	return weights;
}

struct row_weights rows_self(const struct rows *rows, const struct event_digest *event)
{
	return rows_add_up(rows, event, false, SUM_WEIGHT);
}

struct row_weights rows_total(const struct rows *rows, const struct event_digest *event)
{
	return rows_add_up(rows, event, true, SUM_WEIGHT);
}
