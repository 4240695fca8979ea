#include "mux/hottest.h"

#include "common/base/log.h"
#include "common/base/text.h"
#include "common/profile/short_name.h"
#include "mux/formats/totals.h"

enum { MAX_EVENTS = 3, MAX_FUNCTIONS = 5, NAME_COLUMNS = 70 };

void hottest_deinit(struct hottest *hottest)
{
	ARRAY_EACH (weights, &hottest->weights)
		table_deinit(weights);
	ARRAY_DEINIT(&hottest->weights);
	ranking_deinit(&hottest->functions);
}

// Moves the weights into the ranking, which goes by text and so outlasts the tables.
static void name_functions(struct hottest *hottest)
{
	const struct tables *tables = &hottest->context->profile->tables;
	for (uint32_t event = 0; event < hottest->weights.count; event++) {
		TABLE_EACH (entry, &hottest->weights.items[event]) {
			const char *name = tables_text(tables, entry->key >> 32);
			const char *path =
				tables_text(tables, tables->modules.items[(uint32_t)entry->key].path);
			ranking_add(&hottest->functions,
				    (struct ranked){ event, name, base_name(path), entry->number });
		}
		table_deinit(&hottest->weights.items[event]);
	}
}

void hottest_add(struct hottest *hottest, const struct item *item)
{
	if (item->kind == ITEM_RESTART)
		name_functions(hottest);
	if (item->kind != ITEM_SAMPLE || !writer_shows_event(hottest->context, item->sample.event))
		return;
	const struct sample *sample = &item->sample;
	const struct tables *tables = &hottest->context->profile->tables;
	uint32_t node = sample->stack.node;
	if (event_is_charged_to_user_code(sample->event))
		node = innermost_user_node(tables, node);
	const struct location_row *location = &tables->locations.items[tables->nodes.items[node].location];
	uint64_t function = key_pair(tables->lines.items[location->first_line].name, location->module);
	ARRAY_COVER(&hottest->weights, (size_t)sample->event->index + 1);
	table_put(&hottest->weights.items[sample->event->index], function)->number +=
		sample_weight(sample, hottest->context->weight);
}

static void print_function(const struct ranked *function, uint64_t total)
{
	SCOPED_BUFFER struct buffer name = { 0 };
	SCOPED_BUFFER struct buffer text = { 0 };
	append_printable(&name, function->subject, "");
	append_short_name(&text, buffer_text(&name), NAME_COLUMNS);
	if (*function->detail) {
		buffer_append_text(&text, "  in ");
		append_printable(&text, function->detail, "");
	}
	log_more("%5.1f%%  %s", 100 * (double)function->weight / (double)total, buffer_text(&text));
}

// Returns whether there was anything to print.
static bool print_event(const struct ranking *functions, const struct event *event)
{
	uint64_t total = 0;
	ARRAY_EACH (function, &functions->items)
		total += function->kind == event->index ? function->weight : 0;
	size_t printed = 0;
	ARRAY_EACH (function, &functions->items) {
		if (function->kind != event->index || !*function->subject || !function->weight)
			continue;
		if (!printed)
			log_more("top functions by %s:", event->name);
		print_function(function, total);
		if (++printed == MAX_FUNCTIONS)
			break;
	}
	return printed > 0;
}

void hottest_print(struct hottest *hottest)
{
	name_functions(hottest);
	ranking_sort(&hottest->functions);
	size_t printed = 0;
	ARRAY_EACH (event, &hottest->context->profile->recording->events)
		if (printed < MAX_EVENTS)
			printed += print_event(&hottest->functions, event);
}
