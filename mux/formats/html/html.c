// The html format: a flame graph in one file that needs nothing else.
#include "mux/formats/html/page.h"
#include "mux/formats/totals.h"

struct html {
	const struct writer_context *context;
	struct weights weights;
	struct time_span span;
	bool is_reading_old;
	struct tally old_tally;
};

static void *html_open(const struct writer_context *context)
{
	struct html *html = NEW(struct html, context);
	weights_init(&html->weights, context->profile->recording);
	return html;
}

static void add_sample(struct html *html, const struct writer_context *context, const struct sample *sample)
{
	struct cells *cells = &html->weights.cells;
	uint32_t process = call_tree_label(&cells->tree, TREE_ROOT, sample->process_name);
	const struct sample_place place = {
		.node = call_tree_add(&cells->tree, process, &context->profile->tables, &sample->stack),
		.thread = thread_set_add(&cells->threads, thread_of_sample(sample)),
		.time_ns = MAX(sample->time, html->span.first) - html->span.first,
	};
	weights_add(&html->weights, context, sample, &place);
}

// Two runs differ in their times, ids and rates, and two builds may differ in the name of their program. So
// stacks do not start with the process, threads go by name, and periods are added up unless --weight says not
// to.
static void add_compared_sample(struct html *html, struct writer_context context, const struct sample *sample)
{
	struct cells *cells = &html->weights.cells;
	const struct sampled_thread thread = { UINT32_MAX, UINT32_MAX, sample->thread_name,
					       sample->process_name };
	const struct sample_place place = {
		.node = call_tree_add(&cells->tree, TREE_ROOT, &context.profile->tables, &sample->stack),
		.thread = thread_set_add(&cells->threads, thread),
		.is_old = html->is_reading_old,
	};
	if (context.weight == WEIGHT_DEFAULT)
		context.weight = WEIGHT_PERIOD;
	weights_add(&html->weights, &context, sample, &place);
}

static void take_item(struct html *html, const struct writer_context *context, const struct item *item,
		      bool is_old)
{
	if (item->kind == ITEM_RESTART || is_old != html->is_reading_old)
		call_tree_restart(&html->weights.cells.tree);
	html->is_reading_old = is_old;
	if (item->kind != ITEM_SAMPLE || !writer_shows_event(context, item->sample.event))
		return;
	cells_make_room(&html->weights.cells);
	if (html->context->is_comparison)
		add_compared_sample(html, *context, &item->sample);
	else
		add_sample(html, context, &item->sample);
}

static void html_write(void *writer, const struct item *item)
{
	struct html *html = writer;
	time_span_add(&html->span, item->time);
	take_item(html, html->context, item, false);
}

static void html_write_old(void *writer, const struct writer_context *old, const struct item *item)
{
	struct html *html = writer;
	html->old_tally = *old->tally;
	take_item(html, old, item, true);
	if (item->kind == ITEM_NOTE)
		weights_take_times(&html->weights, old->profile, true);
}

static void html_finish(void *writer, const struct ending *ending)
{
	struct html *html = writer;
	weights_take_times(&html->weights, html->context->profile, false);
	cells_finish(&html->weights.cells);
	page_write(&(struct page_contents){ html->context, &html->weights, html->span.last - html->span.first,
					    ending, html->context->is_comparison ? &html->old_tally : NULL });
}

static void html_destroy(void *writer)
{
	struct html *html = writer;
	weights_deinit(&html->weights);
	free(html);
}

static size_t html_headroom(const void *writer)
{
	return cells_headroom(&((const struct html *)writer)->weights.cells);
}

const struct format html_format = {
	.name = "html",
	.extension = ".html",
	.open = html_open,
	.write = html_write,
	.finish = html_finish,
	.destroy = html_destroy,
	.headroom = html_headroom,
	.write_old = html_write_old,
};
