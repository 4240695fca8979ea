// The html format: a flame graph in one file that needs nothing else.
#include "mux/formats/html/page.h"

// A page of this size has some 12 MB besides its names. A compiler needs about 15 nodes for each sample.
static const struct cell_limits PAGE_LIMITS = { .cells = 400000, .nodes = 3000000, .threads = 2000 };

struct html {
	const struct writer_context *context;
	struct cells cells;
	struct time_span span;
};

static void *html_open(const struct writer_context *context)
{
	struct html *html = xcalloc(1, sizeof(*html));
	html->context = context;
	cells_init(&html->cells, PAGE_LIMITS);
	return html;
}

static void add_sample(struct html *html, const struct sample *sample)
{
	struct call_tree *tree = &html->cells.tree;
	bool is_by_period = event_is_weighted_by_period(sample->event, html->context->weight);
	cells_make_room(&html->cells);
	uint32_t process = call_tree_label(tree, TREE_ROOT, sample->process_name);
	const struct cell cell = {
		.node = call_tree_add(tree, process, &html->context->profile->tables, &sample->stack),
		.thread = thread_set_add(&html->cells.threads, thread_of_sample(sample)),
		.event = sample->event->index,
		.weight = sample_weight(sample, html->context->weight),
	};
	cells_add(&html->cells, cell, MAX(sample->time, html->span.first) - html->span.first,
		  is_by_period && event_spans_time(sample->event));
}

static void html_write(void *writer, const struct item *item)
{
	struct html *html = writer;
	time_span_add(&html->span, item->time);
	if (item->kind == ITEM_RESTART)
		call_tree_restart(&html->cells.tree);
	else if (item->kind == ITEM_SAMPLE && writer_shows_event(html->context, item->sample.event))
		add_sample(html, &item->sample);
}

static void html_close(void *writer, const struct ending *ending)
{
	struct html *html = writer;
	cells_finish(&html->cells);
	page_write(html->context, &html->cells, html->span.last - html->span.first, ending);
	cells_deinit(&html->cells);
	free(html);
}

static size_t html_headroom(const void *writer)
{
	return cells_headroom(&((const struct html *)writer)->cells);
}

const struct format html_format = {
	"html", ".html", false, html_open, html_write, html_close, html_headroom
};
