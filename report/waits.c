// The longest single waits: when each began, who waited where, and who ended it.
#include "common/base/text.h"
#include "common/model/interpreted.h"
#include "common/profile/waker.h"
#include "report/views.h"

enum { PLACE_FRAMES = 4 };

static const char *module_of(const struct call_tree *tree, uint32_t node)
{
	return call_tree_text(tree, tree->modules.items[call_tree_frame_of(tree, node)->module].path);
}

static const char *function_of(const struct call_tree *tree, uint32_t node)
{
	return call_tree_text(tree, call_tree_frame_of(tree, node)->name);
}

static bool is_in_library(const struct call_tree *tree, uint32_t node)
{
	return module_path_is_c_library(module_of(tree, node)) ||
	       function_is_of_standard_library(function_of(tree, node));
}

// The interpreter's own frames say nothing beside those of the Python that it runs.
static uint32_t telling_caller(const struct call_tree *tree, uint32_t node)
{
	uint32_t parent = tree->nodes.items[node].parent;
	for (node = parent; node != TREE_ROOT && module_path_is_python(module_of(tree, node));)
		node = tree->nodes.items[node].parent;
	return starts_with(function_of(tree, node), PYTHON_PREFIX) ? node : parent;
}

// All waits end in the same few functions of the kernel and the standard libraries, so the place begins with
// the library function that the program called, or with the program's own if it was preempted.
static void print_place_cell(struct view *view, uint32_t self)
{
	const struct call_tree *tree = view->tree;
	uint32_t called = self, node = self;
	for (; is_in_library(tree, node); node = tree->nodes.items[node].parent)
		called = node;
	node = call_tree_frame_of(tree, node)->module ? called : self;
	SCOPED_BUFFER struct buffer place = { 0 };
	for (int i = 0; i < PLACE_FRAMES && node != TREE_ROOT; i++, node = telling_caller(tree, node))
		buffer_printf(&place, "%s%s", i ? " < " : "", function_of(tree, node));
	print_cell(&view->printer, place.size ? buffer_text(&place) : "[no stack]");
}

static void print_waker_cell(struct view *view, const struct wakeup *wakeup)
{
	print_cell_format(&view->printer, "%s%s%s",
			  wakeup->waker ? call_tree_text(view->tree, wakeup->waker) : "-",
			  wakeup->function ? " in " : "", call_tree_text(view->tree, wakeup->function));
}

void view_waits(struct view *view, const struct event_digest *event)
{
	struct printer *printer = &view->printer;
	if (!event->waits.count) {
		print_line(printer, "These are all parts of waits that are shorter than --min-wait.");
		return;
	}
	bool has_clock = event->waits.longest.items[0].realtime;
	print_number_column(printer, "Second");
	if (has_clock)
		print_number_column(printer, "Time of day");
	print_number_column(printer, "Blocked");
	print_number_column(printer, "Runnable");
	print_text_column(printer, "Thread");
	print_text_column(printer, "Waker");
	print_text_column(printer, "Where");
	for (size_t i = 0; i < printer_rows_to_fill(printer, event->waits.longest.count); i++) {
		const struct single_wait *wait = &event->waits.longest.items[i];
		print_cell_format(printer, "%.3f", (double)wait->start_ns / (double)NS_PER_SECOND);
		if (has_clock)
			print_cell(printer, wait->realtime ? format_time_of_day(wait->realtime).text : "-");
		print_amount_cell(printer, wait->length_ns - MIN(wait->length_ns, wait->runnable_ns), true);
		print_amount_cell(printer, wait->runnable_ns, true);
		print_cell(printer, call_tree_text(view->tree, wait->wakeup.woken));
		print_waker_cell(view, &wait->wakeup);
		print_place_cell(view, call_tree_self_node(view->tree, event->event, wait->node));
	}
	print_table(printer, event->waits.count);
}
