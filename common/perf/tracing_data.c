#include "common/perf/tracing_data.h"

#include <inttypes.h>
#include <stdio.h>

#include "common/perf/features.h"

#define MAGIC "\x17\x08\x44tracing"
#define NAME_PREFIX "name: "

enum { MAGIC_BYTES = sizeof(MAGIC) - 1, MAX_HEADING_BYTES = 512, PAGE_BYTES = 4096 };

static const char plain_header_page[] = "\tfield: u64 timestamp;\toffset:0;\tsize:8;\tsigned:0;\n"
					"\tfield: local_t commit;\toffset:8;\tsize:8;\tsigned:1;\n"
					"\tfield: int overwrite;\toffset:8;\tsize:1;\tsigned:1;\n"
					"\tfield: char data;\toffset:16;\tsize:4080;\tsigned:1;\n";

static struct tracing_text take_text(struct cursor *in, uint64_t size)
{
	const uint8_t *bytes = cursor_take(in, size, 1);
	return (struct tracing_text){ (const char *)bytes, bytes ? size : 0 };
}

static bool format_id(struct tracing_text text, uint64_t *id)
{
	if (!text.size)
		return false;
	char heading[MAX_HEADING_BYTES];
	snprintf(heading, sizeof(heading), "%.*s", (int)MIN(text.size, sizeof(heading)), text.bytes);
	const char *line = strchr(heading, '\n');
	if (strncmp(heading, NAME_PREFIX, strlen(NAME_PREFIX)) != 0 || !line ||
	    strncmp(line, "\nID: ", 5) != 0)
		return false;
	*id = strtoull(line + 5, NULL, 10);
	return true;
}

static void take_formats(struct tracing_data *data, struct cursor *in, const char *system,
			 const struct table *used_ids)
{
	for (uint32_t count = cursor_u32(in); count && !in->overrun; count--) {
		struct tracing_text text = take_text(in, cursor_u64(in));
		uint64_t id;
		if (!format_id(text, &id) || !table_find(used_ids, id) || table_find(&data->format_by_id, id))
			continue;
		table_put(&data->format_by_id, id)->number = data->formats.count;
		ARRAY_PUSH(&data->formats, (struct tracepoint_format){ system, text });
	}
}

void tracing_data_init(struct tracing_data *data, const struct recording *recording)
{
	*data = (struct tracing_data){ .long_size = sizeof(uint64_t) };
	struct cursor in = feature_cursor(recording, FEATURE_TRACING_DATA);
	const uint8_t *magic = cursor_take(&in, MAGIC_BYTES, 1);
	const char *version = cursor_text(&in);
	bool is_big_endian = cursor_u8(&in);
	if (!magic || memcmp(magic, MAGIC, MAGIC_BYTES) != 0 || is_big_endian)
		return;
	if (cursor_u8(&in) == sizeof(uint32_t))
		data->long_size = sizeof(uint32_t);
	cursor_u32(&in); // The size of a page.
	cursor_text(&in);
	data->header_page = take_text(&in, cursor_u64(&in));
	cursor_text(&in);
	data->header_event = take_text(&in, cursor_u64(&in));

	SCOPED(table_deinit) struct table used_ids = { 0 };
	ARRAY_EACH (event, &recording->events)
		if (event->attr.type == PERF_TYPE_TRACEPOINT)
			table_put(&used_ids, event->attr.config);
	take_formats(data, &in, "ftrace", &used_ids);
	for (uint32_t systems = cursor_u32(&in); systems && !in.overrun; systems--)
		take_formats(data, &in, cursor_text(&in), &used_ids);

	take_text(&in, cursor_u32(&in)); // kallsyms
	data->printk_formats = take_text(&in, cursor_u32(&in));
	if (strcmp(version, "0.6") >= 0)
		take_text(&in, cursor_u64(&in)); // Names of commands.
	data->is_whole = !in.overrun && in.left < 8 && data->header_page.size;
}

void tracing_data_deinit(struct tracing_data *data)
{
	ARRAY_DEINIT(&data->formats);
	table_deinit(&data->format_by_id);
}

const struct tracepoint_format *tracing_data_format(const struct tracing_data *data,
						    const struct event *event)
{
	const struct table_entry *entry = table_find(&data->format_by_id, event->attr.config);
	return entry && event->attr.type == PERF_TYPE_TRACEPOINT ? &data->formats.items[entry->number] : NULL;
}

void tracepoint_format_name(const struct tracepoint_format *format, struct buffer *out)
{
	const char *name = format->text.bytes + strlen(NAME_PREFIX);
	const char *end = memchr(format->text.bytes, '\n', format->text.size);
	buffer_printf(out, "%s:%.*s", format->system, (int)(end - name), name);
}

static void append_section(struct buffer *out, const char *name, struct tracing_text text)
{
	buffer_append(out, name, strlen(name) + 1);
	buffer_append_u64(out, text.size);
	buffer_append(out, text.bytes, text.size);
}

// Appends a system that holds this one format.
static void append_format(struct buffer *out, const struct tracepoint_format *format)
{
	buffer_append(out, format->system, strnlen(format->system, MAX_HEADING_BYTES));
	buffer_append_u8(out, 0);
	buffer_append_u32(out, 1);
	buffer_append_u64(out, format->text.size);
	buffer_append(out, format->text.bytes, format->text.size);
}

static void append_empty_format(struct buffer *out, const struct event *event)
{
	SCOPED_BUFFER struct buffer text = { 0 };
	buffer_printf(&text,
		      NAME_PREFIX
		      "unknown\nID: %" PRIu64 "\nformat:\n"
		      "\tfield:unsigned short common_type;\toffset:0;\tsize:2;\tsigned:0;\n"
		      "\tfield:int common_pid;\toffset:4;\tsize:4;\tsigned:1;\n\n\nprint fmt: \"\"\n",
		      (uint64_t)event->attr.config);
	append_format(out, &(struct tracepoint_format){ "unknown", { (const char *)text.bytes, text.size } });
}

static void append_container(struct buffer *out, const struct tracing_data *data, const struct buffer *empty,
			     uint32_t empty_count)
{
	buffer_append(out, MAGIC "0.6", sizeof(MAGIC "0.6"));
	buffer_append_u8(out, 0); // Little-endian.
	buffer_append_u8(out, data->long_size);
	buffer_append_u32(out, PAGE_BYTES);
	append_section(out, "header_page",
		       (struct tracing_text){ plain_header_page, sizeof(plain_header_page) - 1 });
	append_section(out, "header_event", data->header_event);
	buffer_append_u32(out, 0); // Formats of ftrace itself.
	buffer_append_u32(out, (uint32_t)data->formats.count + empty_count);
	ARRAY_EACH (format, &data->formats)
		append_format(out, format);
	buffer_append(out, empty->bytes, empty->size);
	buffer_append_u32(out, 0); // kallsyms
	buffer_append_u32(out, (uint32_t)data->printk_formats.size);
	buffer_append(out, data->printk_formats.bytes, data->printk_formats.size);
	buffer_append_u64(out, 0); // Names of commands.
}

void tracing_data_encode(const struct tracing_data *data, struct buffer *out)
{
	append_container(out, data, &(struct buffer){ 0 }, 0);
}

void tracing_data_for_perf(const struct recording *recording, struct buffer *out)
{
	SCOPED_TRACING_DATA struct tracing_data data;
	tracing_data_init(&data, recording);
	SCOPED_BUFFER struct buffer empty = { 0 };
	uint32_t empty_count = 0;
	ARRAY_EACH (event, &recording->events) {
		if (event->attr.type == PERF_TYPE_TRACEPOINT && !tracing_data_format(&data, event)) {
			append_empty_format(&empty, event);
			empty_count++;
		}
	}
	const struct buffer *stored = &recording->features[FEATURE_TRACING_DATA];
	if (data.is_whole && !empty_count)
		buffer_append(out, stored->bytes, stored->size);
	else if (data.formats.count || empty_count)
		append_container(out, &data, &empty, empty_count);
}
