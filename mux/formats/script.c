// The text of `perf script` with its default fields, column for column. docs/formats.md lists what is added.
#include <inttypes.h>

#include "common/base/text.h"
#include "common/base/units.h"
#include "common/perf/tracepoints.h"
#include "mux/formats/writer.h"

enum { NAME_COLUMNS = 16, MAX_CACHED_BYTES = 16 * 1024 * 1024 };

struct text_span {
	uint32_t offset, size;
};

struct script {
	const struct writer_context *context;
	struct tracepoints *tracepoints;
	struct table totals_shown; // Plus one, by event and CPU.
	int event_columns;
	struct buffer text, scratch;
	// The lines of each location, printed once. A span's index is twice the location, plus one for a
	// return address.
	struct buffer cached_lines;
	ARRAY(struct text_span) spans;
};

static void *script_open(const struct writer_context *context)
{
	struct script *script = NEW(struct script, context, tracepoints_create(context->profile->recording));
	ARRAY_EACH (event, &context->profile->recording->events)
		script->event_columns = MAX(script->event_columns, (int)strlen(event->name));
	return script;
}

// Appends " NAME+0xOFFSET (PATH)" for one level of a node's inline chain.
static void append_symbol(struct buffer *out, const struct tables *tables, const struct node_row *node,
			  uint32_t level)
{
	const struct location_row *location = &tables->locations.items[node->location];
	const char *name = tables_text(tables, tables->lines.items[location->first_line + level].name);
	const struct module_row *module = &tables->modules.items[location->module];
	buffer_append_u8(out, ' ');
	append_printable(out, name, "");
	if (module->kind != MODULE_UNKNOWN)
		buffer_printf(out, "+0x%" PRIx64, location->symbol_offset + node->is_return_address);
	buffer_append_text(out, " (");
	if (level + 1 < location->line_count)
		buffer_append_text(out, "inlined");
	else
		append_printable(out, module->kind ? tables_text(tables, module->path) : "[unknown]", "");
	buffer_append_u8(out, ')');
}

static struct text_span lines_of(struct script *script, const struct node_row *node)
{
	size_t index = 2 * (size_t)node->location + node->is_return_address;
	struct buffer *lines = &script->cached_lines;
	if (index < script->spans.count && script->spans.items[index].size)
		return script->spans.items[index];
	if (lines->size > MAX_CACHED_BYTES)
		lines->size = script->spans.count = 0;
	ARRAY_COVER(&script->spans, index + 1);
	const struct tables *tables = &script->context->profile->tables;
	const struct location_row *location = &tables->locations.items[node->location];
	size_t start = lines->size;
	for (uint32_t level = 0; level < location->line_count; level++) {
		buffer_printf(lines, "\t%16" PRIx64, location->file_offset + node->is_return_address);
		append_symbol(lines, tables, node, level);
		buffer_append_u8(lines, '\n');
	}
	return script->spans.items[index] = (struct text_span){ start, lines->size - start };
}

static void write_text(struct script *script)
{
	output_file_write(script->context->file, script->text.bytes, script->text.size);
	script->text.size = 0;
}

static void write_stack(struct script *script, const struct stack *stack)
{
	const struct node_row *nodes = script->context->profile->tables.nodes.items;
	for (uint32_t node = stack->node; node; node = nodes[node].caller) {
		struct text_span span = lines_of(script, &nodes[node]);
		output_file_write(script->context->file, script->cached_lines.bytes + span.offset, span.size);
	}
	if (stack_end_is_incomplete(stack->end))
		buffer_printf(&script->text, "\t%16x [incomplete:%s] ([unknown])\n", 0,
			      stack_end_name(stack->end));
	buffer_append_u8(&script->text, '\n');
	write_text(script);
}

// Parsers take a line that starts with a blank for a frame, and one that starts with '#' for a comment.
static void append_thread_name(struct script *script, const char *name, int columns)
{
	script->scratch.size = 0;
	append_printable(&script->scratch, *name ? name : "[unnamed]", "");
	char *printable = buffer_text(&script->scratch);
	if (*printable == ' ' || *printable == '#')
		*printable = '_';
	buffer_printf(&script->text, "%*s ", columns, printable);
}

static void append_task_and_time(struct script *script, const struct sample *sample, bool has_stack)
{
	append_thread_name(script, sample->thread_name, has_stack ? 0 : NAME_COLUMNS);
	buffer_printf(&script->text, "%5" PRId32 " ", (int32_t)sample->tid);
	if (sample->cpu != UINT32_MAX)
		buffer_printf(&script->text, "[%03" PRIu32 "] ", sample->cpu);
	if (sample->event->attr.sample_type & PERF_SAMPLE_TIME)
		buffer_printf(&script->text, "%5" PRIu64 ".%06" PRIu64 ": ", sample->time / NS_PER_SECOND,
			      sample->time % NS_PER_SECOND / NS_PER_US);
}

static void append_event_name(struct script *script, const struct event *event)
{
	for (int column = (int)strlen(event->name); column < script->event_columns; column++)
		buffer_append_u8(&script->text, ' ');
	append_printable(&script->text, event->name, "");
	buffer_append_text(&script->text, ": ");
}

static void append_wait(struct script *script, const struct wait *wait)
{
	const struct tables *tables = &script->context->profile->tables;
	struct buffer *text = &script->text;
	buffer_printf(text, "blocked_ns=%" PRIu64 " runnable_ns=%" PRIu64, wait->blocked_ns,
		      wait->runnable_ns);
	if (wait->waker_pid == UINT32_MAX)
		return;
	buffer_append_text(text, " waker=");
	append_printable(text, wait->waker_name, "");
	buffer_printf(text, " waker_pid=%" PRIu32 " waker_tid=%" PRIu32, wait->waker_pid, wait->waker_tid);
	const char *separator = " waker_stack=";
	for (uint32_t node = wait->waker_stack.node; node; node = tables->nodes.items[node].caller) {
		const struct location_row *location =
			&tables->locations.items[tables->nodes.items[node].location];
		for (uint32_t level = 0; level < location->line_count; level++) {
			buffer_append_text(text, separator);
			append_printable(
				text,
				tables_text(tables, tables->lines.items[location->first_line + level].name),
				";");
			separator = ";";
		}
	}
	if (stack_end_is_incomplete(wait->waker_stack.end))
		buffer_printf(text, "%s[incomplete:%s]", separator, stack_end_name(wait->waker_stack.end));
}

static void append_payload(struct script *script, const struct sample *sample)
{
	if (sample->wait) {
		append_wait(script, sample->wait);
	} else if (sample->payload.size && sample->event->attr.type == PERF_TYPE_TRACEPOINT) {
		script->scratch.size = 0;
		tracepoints_print(script->tracepoints, sample, &script->scratch);
		append_printable(&script->text, buffer_text(&script->scratch), "");
	}
}

static void append_leaf(struct script *script, const struct sample *sample)
{
	const struct tables *tables = &script->context->profile->tables;
	const struct node_row *leaf = &tables->nodes.items[sample->stack.node];
	buffer_printf(&script->text, " %16" PRIx64, tables_chain_address(tables, leaf));
	append_symbol(&script->text, tables, leaf, tables->locations.items[leaf->location].line_count - 1);
}

// Writes the sample under the name of one member of its group, with that member's count.
static void write_entry(struct script *script, const struct sample *sample, const struct event *member,
			uint64_t count)
{
	bool has_stack = sample->event->attr.sample_type & PERF_SAMPLE_CALLCHAIN;
	bool is_tracepoint = member->attr.type == PERF_TYPE_TRACEPOINT && !event_spans_time(member);
	append_task_and_time(script, sample, has_stack);
	if (!is_tracepoint || sample->counter_count > 1 || member->attr.freq)
		buffer_printf(&script->text, "%10" PRIu64 " ", count);
	append_event_name(script, member);
	if (member == sample->event)
		append_payload(script, sample);
	if (!has_stack && !is_tracepoint && sample->stack.node)
		append_leaf(script, sample);
	buffer_append_u8(&script->text, '\n');
	write_text(script);
	if (has_stack)
		write_stack(script, &sample->stack);
}

// With --event, what was counted up to the samples that are held back goes to the next one shown.
static uint64_t count_since_last_shown(struct script *script, const struct sample *sample,
				       const struct counter *counter)
{
	if (!script->context->only_event)
		return counter->delta;
	uint64_t *shown =
		&table_put(&script->totals_shown, key_pair(counter->event->index, sample->cpu))->number;
	uint64_t count = *shown ? counter->total - (*shown - 1) : counter->delta;
	*shown = counter->total + 1;
	return count;
}

// As perf does, a group's sample gives an entry for each member that has moved. The one that fired leads.
static void write_sample(struct script *script, const struct sample *sample)
{
	const struct event *fired = sample->event, *only = script->context->only_event;
	if (fired->role == ROLE_SCHED_TRACE || (only && fired != only))
		return;
	const struct counter *counters = sample->counters;
	uint64_t own_count = sample->period;
	for (size_t i = 0; i < sample->counter_count; i++)
		if (counters[i].event == fired)
			own_count = count_since_last_shown(script, sample, &counters[i]);
	write_entry(script, sample, fired, own_count);
	for (size_t i = 0; i < sample->counter_count; i++) {
		bool is_other = counters[i].event && counters[i].event != fired;
		uint64_t count = is_other ? count_since_last_shown(script, sample, &counters[i]) : 0;
		if (count)
			write_entry(script, sample, counters[i].event, count);
	}
}

static void script_write(void *writer, const struct item *item)
{
	struct script *script = writer;
	if (item->kind == ITEM_SAMPLE)
		write_sample(script, &item->sample);
	else if (item->kind == ITEM_RESTART)
		script->cached_lines.size = script->spans.count = 0;
}

static void script_destroy(void *writer)
{
	struct script *script = writer;
	tracepoints_destroy(script->tracepoints);
	buffer_deinit(&script->text);
	buffer_deinit(&script->scratch);
	buffer_deinit(&script->cached_lines);
	ARRAY_DEINIT(&script->spans);
	table_deinit(&script->totals_shown);
	free(script);
}

const struct format script_format = {
	.name = "script",
	.extension = ".txt",
	.open = script_open,
	.write = script_write,
	.destroy = script_destroy,
};
