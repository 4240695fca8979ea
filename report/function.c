// One function in detail: who calls it, what it calls, and which of its lines the samples pass through.
#include "common/base/text.h"
#include "report/views.h"

// Whether `name` is `typed` with parameters, template arguments or a suffix such as ".cold".
static bool is_longer_form(const char *name, const char *typed)
{
	return starts_with(name, typed) && strchr("(<.", name[strlen(typed)]);
}

static bool is_equal(const char *name, const char *typed)
{
	return !strcmp(name, typed);
}

static bool contains(const char *name, const char *typed)
{
	return strstr(name, typed);
}

// Gives the first two different names that match, or 0 for each that there is not.
static void find_names(const struct view *view, const char *typed,
		       bool (*matches)(const char *, const char *), uint32_t found[2])
{
	found[0] = found[1] = 0;
	for (uint32_t row = 1; row < rows_count(&view->rows) && !found[1]; row++) { // Row 0 is "[no stack]".
		uint32_t name = rows_key(&view->rows, row)->name;
		if (name != found[0] && matches(call_tree_text(view->tree, name), typed))
			found[found[0] != 0] = name;
	}
}

bool view_find_function(const struct view *view, const char *typed, uint32_t *function, struct error *err)
{
	static bool (*const tests[])(const char *, const char *) = { is_equal, is_longer_form, contains };
	for (size_t i = 0; i < COUNT_OF(tests); i++) {
		uint32_t found[2];
		find_names(view, typed, tests[i], found);
		if (found[1])
			return fail_misuse(err, "'%s' fits several functions, such as '%s' and '%s'", typed,
					   call_tree_text(view->tree, found[0]),
					   call_tree_text(view->tree, found[1]));
		*function = found[0];
		if (*function)
			return true;
	}
	struct suggestion suggestion = { typed };
	for (uint32_t row = 1; row < rows_count(&view->rows); row++)
		suggestion_offer(&suggestion, call_tree_text(view->tree, rows_key(&view->rows, row)->name));
	if (suggestion_is_close(&suggestion))
		return fail_misuse(err, "no sample is in a function '%s'; did you mean '%s'?", typed,
				   suggestion.best);
	return fail_misuse(err, "no sample is in a function '%s'", typed);
}

bool view_function_heading(struct view *view, const struct event_digest *event, uint32_t function)
{
	const struct call_tree *tree = view->tree;
	uint64_t self = 0, total = 0;
	for (size_t stack = 0; stack < event->amounts.keys.count; stack++) {
		uint64_t weight = sums_row(&event->amounts, stack)[SUM_WEIGHT];
		uint32_t node = (uint32_t)event->amounts.keys.items[stack];
		if (call_tree_frame_of(tree, call_tree_self_node(tree, event->event, node))->name == function)
			self += weight;
		while (node != TREE_ROOT && call_tree_frame_of(tree, node)->name != function)
			node = tree->nodes.items[node].parent;
		total += node != TREE_ROOT ? weight : 0;
	}
	print_line(&view->printer, "%s: %.1f%% self, %.1f%% total", call_tree_text(tree, function),
		   percentage(self, event->weight), percentage(total, event->weight));
	return total != 0;
}

struct neighbours {
	struct row_weights callers, callees;
};

static void add_stack(struct neighbours *found, const struct rows *rows, const struct event_digest *event,
		      uint32_t stack, uint32_t function)
{
	uint64_t weight = sums_row(&event->amounts, stack)[SUM_WEIGHT];
	uint32_t node = (uint32_t)event->amounts.keys.items[stack];
	for (uint32_t callee = TREE_ROOT, caller; node != TREE_ROOT; callee = node, node = caller) {
		caller = rows->tree->nodes.items[node].parent;
		if (rows_key(rows, rows_of_node(rows, node))->name != function)
			continue;
		if (caller != TREE_ROOT)
			row_weights_add(&found->callers, rows_of_node(rows, caller), stack, weight);
		if (callee != TREE_ROOT)
			row_weights_add(&found->callees, rows_of_node(rows, callee), stack, weight);
	}
}

static void print_neighbours(struct view *view, const struct event_digest *event, const char *title,
			     const struct row_weights *neighbours)
{
	struct printer *printer = &view->printer;
	SCOPED_ARRAY standings list = { 0 };
	for (uint32_t row = 0; row < rows_count(&view->rows); row++)
		if (neighbours->weights[row])
			ARRAY_PUSH(&list, { row, neighbours->weights[row] });
	standings_sort(&list);
	print_gap(printer);
	print_line(printer, "%s%s", title, list.count ? "" : ": none");
	if (!list.count)
		return;
	print_number_column(printer, "Total%");
	print_number_column(printer, "Total");
	rows_print_columns(&view->rows, printer);
	for (size_t i = 0; i < printer_rows_to_fill(printer, list.count); i++) {
		print_weight_cells(printer, event, list.items[i].first);
		rows_print_cells(&view->rows, list.items[i].number, printer);
	}
	print_table(printer, list.count);
}

void view_function(struct view *view, const struct event_digest *event, uint32_t function)
{
	struct neighbours found = { row_weights_create(&view->rows), row_weights_create(&view->rows) };
	for (uint32_t stack = 0; stack < event->amounts.keys.count; stack++)
		add_stack(&found, &view->rows, event, stack, function);
	print_neighbours(view, event, "Callers", &found.callers);
	print_neighbours(view, event, "Callees", &found.callees);
	print_gap(&view->printer);
	print_line(&view->printer, "Lines");
	struct rows lines;
	rows_init(&lines, view->tree, BY_LINE, NULL);
	view_hottest(view, &lines, event, function);
	rows_deinit(&lines);
	row_weights_deinit(&found.callers);
	row_weights_deinit(&found.callees);
}
