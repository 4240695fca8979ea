// The heaviest whole stacks, each with its innermost frame first, as a debugger prints one.
#include "report/views.h"

enum { STACKS_ON_A_TERMINAL = 5 };

static void print_stack(struct view *view, const struct event_digest *event, const struct standing *stack)
{
	uint32_t node = stack->number;
	print_weight_cells(&view->printer, event, stack->first);
	rows_print_cells(&view->rows, rows_of_node(&view->rows, node), &view->printer);
	while ((node = view->tree->nodes.items[node].parent) != TREE_ROOT) {
		print_empty_cells(&view->printer, 2);
		rows_print_cells(&view->rows, rows_of_node(&view->rows, node), &view->printer);
	}
}

void view_stacks(struct view *view, const struct event_digest *event)
{
	struct printer *printer = &view->printer;
	SCOPED_ARRAY standings list = { 0 };
	for (size_t i = 0; i < event->amounts.keys.count; i++)
		ARRAY_PUSH(&list, { (uint32_t)event->amounts.keys.items[i],
				    sums_row(&event->amounts, i)[SUM_WEIGHT] });
	standings_sort(&list);
	size_t most = printer->is_terminal && !view->options->top ? STACKS_ON_A_TERMINAL : printer->most_rows;
	size_t shown = MIN(list.count, most);
	print_number_column(printer, "Total%");
	print_number_column(printer, "Total");
	rows_print_columns(&view->rows, printer);
	for (size_t i = 0; i < shown; i++) {
		if (i)
			print_empty_cells(printer, printer->columns.count);
		print_stack(view, event, &list.items[i]);
	}
	print_table(printer, 0);
	print_rest(printer, list.count - shown);
}
