#include "mux/formats/html/page.h"

#include <inttypes.h>

#include "common/base/text.h"
#include "common/base/units.h"
#include "common/profile/renamed_modules.h"

static const unsigned char template[] = {
#include "mux/formats/html/page.inc"
	0
};

static const char PROFILE_MARK[] = "@PROFILE@";

struct page {
	const struct writer_context *context;
	const struct cells *cells;
	struct buffer json; // Not yet written.
	struct buffer printable;
};

static void flush(struct page *page)
{
	output_file_write(page->context->file, page->json.bytes, page->json.size);
	page->json.size = 0;
}

static void flush_if_full(struct page *page)
{
	if (page->json.size >= 32 * KIB)
		flush(page);
}

static void put(struct page *page, const char *text)
{
	buffer_append_text(&page->json, text);
	flush_if_full(page);
}

// Puts punctuation or a key, and a string after it.
static void put_string(struct page *page, const char *before, const char *text)
{
	put(page, before);
	page->printable.size = 0;
	append_printable(&page->printable, text, "");
	append_json_string(&page->json, buffer_text(&page->printable));
}

// The large tables are strings of numbers in base 26, the lowest digit first. The last digit of each is a
// capital letter, and the others are small ones.
static void put_row(struct page *page, const uint64_t *numbers, size_t count)
{
	for (size_t i = 0; i < count; i++) {
		uint64_t number = numbers[i];
		for (; number >= 26; number /= 26)
			buffer_append_u8(&page->json, (uint8_t)('a' + number % 26));
		buffer_append_u8(&page->json, (uint8_t)('A' + number));
	}
	flush_if_full(page);
}

static void put_tally(struct page *page, const struct tally *tally)
{
	SCOPED_BUFFER struct buffer summary = { 0 };
	tally_describe(tally, &summary);
	put_string(page, "\"summary\":", buffer_text(&summary));
	buffer_printf(&page->json, ",\"lost\":%" PRIu64, tally_lost_samples(tally) + tally->lost_sideband);
}

static void put_circumstances(struct page *page, const struct page_contents *contents)
{
	const struct ending *ending = contents->ending;
	SCOPED_BUFFER struct buffer command = { 0 };
	recording_command_line(page->context->profile->recording, &command);
	put_string(page, "{\"command\":", buffer_text(&command));
	put(page, ",\n");
	put_tally(page, page->context->tally);
	if (contents->old_tally) {
		put(page, ",\n\"old\":{");
		put_tally(page, contents->old_tally);
		put(page, "}");
	}
	if (ending->outcome != UNSPOOL__END__OUTCOME__COMPLETE)
		put_string(page, ",\n\"failure\":", ending->reason[0] ? ending->reason : "a stage failed");
	buffer_printf(&page->json,
		      ",\n\"durationNs\":%" PRIu64 ",\"sliceNs\":%" PRIu64 ",\"sliceCount\":%" PRIu32
		      ",\"hasMergedThreads\":%d,\"hasShortenedStacks\":%d",
		      contents->duration_ns, page->cells->slice_ns, page->cells->slice_count,
		      page->cells->has_merged_threads, page->cells->has_shortened_stacks);
}

static void put_warnings(struct page *page)
{
	const struct warnings *lists[] = { &page->context->profile->warnings, page->context->findings };
	const char *separator = "";
	put(page, ",\n\"warnings\":[");
	for (size_t list = 0; list < COUNT_OF(lists); list++)
		for (size_t i = 0; i < warnings_count(lists[list]); i++, separator = ",\n")
			put_string(page, separator, warnings_at(lists[list], i).message);
	put(page, "]");
}

// The mean weight of a sample gives the sampling noise. Where every occurrence is recorded there is none.
static uint64_t noise_weight(const struct weight_series *series)
{
	if (event_records_every_occurrence(&series->event) && series->part != PART_COUNTED)
		return 0;
	return counter_scale(series->times, series->weight) / series->samples;
}

static void put_series(struct page *page, const struct weights *weights)
{
	static const char *const parts[SERIES_PART_COUNT] = { "sampled", "blocked", "runnable", "counted" };
	static const char *const ipc_roles[] = { "", "cycles", "instructions" };
	put(page, ",\n\"series\":[");
	ARRAY_EACH (series, &weights->series) {
		const struct event *event = &series->event;
		const char *period_unit = event_unit(event) == UNIT_NANOSECONDS ? "ns" : "events";
		put_string(page,
			   series == weights->series.items ? "{\"name\":" : ",\n{\"name\":", event->name);
		put_string(page, ",\"newName\":", (series->counterpart ?: event)->name);
		put_string(page, ",\"part\":", parts[series->part]);
		put_string(page, ",\"unit\":", series->is_by_period ? period_unit : "samples");
		put_string(page, ",\"counter\":", ipc_roles[series->ipc_role]);
		buffer_printf(&page->json,
			      ",\"event\":%" PRIu32 ",\"leader\":%" PRIu32
			      ",\"isOld\":%d,\"isChargedToUserCode\":%d,\"sampleWeight\":%" PRIu64 "}",
			      event->index, event->leader, series->is_old,
			      event_is_charged_to_user_code(event), noise_weight(series));
	}
	put(page, "]");
}

static void put_wakers(struct page *page, const struct intern *wakers)
{
	put(page, ",\n\"wakers\":[");
	for (uint32_t i = 0; i < wakers->entries.count; i++) {
		const struct page_waker *waker = (const struct page_waker *)intern_at(wakers, i);
		buffer_printf(&page->json, "%s[%" PRIu32 ",%" PRIu32 "]", i ? "," : "", waker->thread_name,
			      waker->function);
		flush_if_full(page);
	}
	put(page, "]");
}

static void put_threads(struct page *page)
{
	const struct thread_set *set = &page->cells->threads;
	put(page, ",\n\"threads\":[");
	ARRAY_EACH (thread, &set->threads) {
		buffer_printf(&page->json, "%s[%d,%d", thread == set->threads.items ? "" : ",",
			      (int32_t)thread->pid, (int32_t)thread->tid);
		put_string(page, ",", thread->process_name);
		put_string(page, ",", thread->name);
		put(page, "]");
	}
	put(page, "]");
}

static const char *module_kind_name(enum module_kind kind)
{
	return kind == MODULE_KERNEL ? "kernel" : kind == MODULE_JIT ? "jit" : "user";
}

static uint32_t *modules_to_compare(const struct cells *cells, const struct weight_series *series)
{
	SCOPED_FREE uint8_t *sides = xcalloc(cells->tree.nodes.count, sizeof(*sides));
	ARRAY_EACH (cell, &cells->list)
		sides[cell->node] |= series[cell->series].is_old ? IN_OLD_PROFILE : IN_NEW_PROFILE;
	return follow_renamed_modules(&cells->tree, sides);
}

static void put_frames(struct page *page, const struct weight_series *series)
{
	const struct call_tree *tree = &page->cells->tree;
	SCOPED_FREE uint32_t *modules =
		page->context->is_comparison ? modules_to_compare(page->cells, series) : NULL;
	for (uint32_t i = 0; i < tree->strings.entries.count; i++)
		put_string(page, i ? ",\n" : ",\n\"strings\":[", call_tree_text(tree, i));
	put(page, "],\n\"modules\":[");
	ARRAY_EACH (module, &tree->modules)
		buffer_printf(&page->json, "%s[%" PRIu32 ",\"%s\"]", module == tree->modules.items ? "" : ",",
			      module->path, module_kind_name(module->kind));
	put(page, "],\n\"frames\":\"");
	for (uint32_t i = 0; i < tree->frames.entries.count; i++) {
		const struct tree_frame *frame = call_tree_frame(tree, i);
		const uint64_t row[] = { frame->name, modules ? modules[i] : frame->module, frame->file,
					 frame->line, frame->role };
		put_row(page, row, COUNT_OF(row));
	}
	put(page, "\"");
}

// A node gives the distance back to its parent, and a cell that from the node of the cell before.
static void put_stacks(struct page *page, const struct weight_series *series)
{
	const struct call_tree *tree = &page->cells->tree;
	put(page, ",\n\"nodes\":\"AA"); // The root.
	for (size_t i = 1; i < tree->nodes.count; i++) {
		const struct tree_node *node = &tree->nodes.items[i];
		const uint64_t row[] = { i - node->parent, node->frame };
		put_row(page, row, COUNT_OF(row));
	}
	put(page, "\",\n\"cells\":\"");
	uint32_t previous = 0;
	ARRAY_EACH (cell, &page->cells->list) {
		const uint64_t row[] = {
			cell->node - previous, cell->thread,
			cell->series,          cell->waker,
			cell->slice,           counter_scale(series[cell->series].times, cell->weight)
		};
		put_row(page, row, COUNT_OF(row));
		previous = cell->node;
	}
	put(page, "\"");
}

void page_write(const struct page_contents *contents)
{
	const char *html = (const char *)template, *mark = strstr(html, PROFILE_MARK);
	struct page page = { contents->context, &contents->weights->cells };
	output_file_write(page.context->file, html, (size_t)(mark - html));
	put_circumstances(&page, contents);
	put_warnings(&page);
	put_series(&page, contents->weights);
	put_wakers(&page, &contents->weights->wakers);
	put_threads(&page);
	put_frames(&page, contents->weights->series.items);
	put_stacks(&page, contents->weights->series.items);
	put(&page, "}");
	put(&page, mark + strlen(PROFILE_MARK));
	flush(&page);
	buffer_deinit(&page.json);
	buffer_deinit(&page.printable);
}
