#include "common/perf/tracepoints.h"

#include <inttypes.h>
#include <stdio.h>
#include <traceevent/event-parse.h>

#include "common/base/error.h"
#include "common/base/text.h"
#include "common/base/units.h"
#include "common/perf/print_format.h"
#include "common/perf/tracing_data.h"
#include "common/perf/trial.h"

#define PRINT_FORMAT_LABEL "print fmt:"

// The library follows a payload's 16-bit offsets and lengths unchecked, so it gets a copy with zeros behind
// it.
#define PAYLOAD_ROOM_BYTES (1024 * KIB)

struct known_format {
	struct tep_event *format; // NULL if it is not known.
	bool has_print_format;    // Otherwise its fields are printed one by one.
};

struct tracepoints {
	struct tep_handle *library;
	struct known_format *formats; // By event.
	size_t event_count;
	struct trace_seq text;
	uint8_t *payload;
};

static bool has_sane_fields(const struct tep_format_field *field)
{
	for (; field; field = field->next)
		if (field->offset < 0 || field->offset > RECORD_MAX_BYTES || field->size < 0 ||
		    field->size > RECORD_MAX_BYTES || field->elementsize > sizeof(uint64_t) * 64)
			return false;
	return true;
}

// Returns NULL unless the format can be used. Without its print format, only its fields are known.
static struct tep_event *parse_format(struct tep_handle *library, const struct tracepoint_format *format,
				      bool with_print_format)
{
	SCOPED_FREE char *whole = xstrndup(format->text.bytes, format->text.size);
	const char *label = strstr(whole, "\n" PRINT_FORMAT_LABEL);
	if (!label || (with_print_format && !print_format_is_harmless(label)))
		return NULL;
	SCOPED_FREE char *text = xasprintf("%.*s%s", (int)(label - whole), whole,
					   with_print_format ? label : "\n" PRINT_FORMAT_LABEL " \"\"\n");
	struct tep_event *parsed = NULL;
	if (tep_parse_format(library, &parsed, text, strlen(text), format->system) || !parsed)
		return NULL;
	return has_sane_fields(parsed->format.common_fields) && has_sane_fields(parsed->format.fields)
		       ? parsed
		       : NULL;
}

static struct tep_handle *open_library(const struct tracing_data *data)
{
	struct tep_handle *library = tep_alloc();
	if (library) {
		tep_set_loglevel(TEP_LOG_NONE);
		tep_set_long_size(library, data->long_size);
		tep_set_file_bigendian(library, TEP_LITTLE_ENDIAN);
	}
	return library;
}

// Prints a payload that holds nothing but its type.
static void print_blank(struct tep_handle *library, const struct tep_event *format)
{
	SCOPED_FREE uint8_t *payload = xcalloc(PAYLOAD_ROOM_BYTES, 1);
	memcpy(payload, &format->id, sizeof(uint16_t));
	struct trace_seq text;
	trace_seq_init(&text);
	tep_print_event(library, &text, &(struct tep_record){ .data = payload, .size = RECORD_MAX_BYTES },
			"%s", TEP_PRINT_INFO);
	trace_seq_destroy(&text);
}

// The library crashes on some damaged formats. Each has two trials: without its print format, then with it.
static bool try_format(void *context, size_t trial)
{
	const struct tracing_data *data = context;
	struct tep_handle *library = open_library(data);
	struct tep_event *format =
		library ? parse_format(library, &data->formats.items[trial / 2], trial % 2) : NULL;
	bool is_usable = format != NULL;
	if (is_usable)
		print_blank(library, format);
	tep_free(library);
	return is_usable;
}

// Lets a %s find the kernel's constant strings by their address.
static void register_strings(struct tep_handle *library, struct tracing_text printk_formats)
{
	if (!printk_formats.size)
		return;
	SCOPED_FREE char *lines = xstrndup(printk_formats.bytes, printk_formats.size);
	for (char *rest = lines, *line; (line = strsep(&rest, "\n"));) {
		char *text;
		unsigned long long address = strtoull(line, &text, 16);
		if (starts_with(text, " : \"") && strlen(text) > strlen(" : \"\"") + 2)
			tep_register_print_string(library, text + strlen(" : "), address);
	}
}

// The library prints such a field of a probe as if it had no sign.
static bool has_narrow_signed_argument(const struct tep_event *format)
{
	for (const struct tep_format_field *field = format->format.fields; field; field = field->next)
		if (starts_with(field->name, "arg") && field->flags & TEP_FIELD_IS_SIGNED &&
		    field->size < (int)sizeof(int))
			return true;
	return false;
}

static struct known_format *parse_formats(struct tep_handle *library, struct tracing_data *data)
{
	size_t count = data->formats.count;
	SCOPED_FREE bool *passed = xcalloc(2 * count, sizeof(*passed));
	trials_run(try_format, data, 2 * count, passed);
	struct known_format *parsed = xcalloc(count, sizeof(*parsed));
	for (size_t i = 0; i < count; i++) {
		parsed[i].has_print_format = passed[2 * i + 1];
		if (passed[2 * i])
			parsed[i].format =
				parse_format(library, &data->formats.items[i], parsed[i].has_print_format);
		if (parsed[i].format && has_narrow_signed_argument(parsed[i].format))
			parsed[i].has_print_format = false;
	}
	return parsed;
}

struct tracepoints *tracepoints_create(const struct recording *recording)
{
	struct tracepoints *tracepoints = xcalloc(1, sizeof(*tracepoints));
	SCOPED_TRACING_DATA struct tracing_data data;
	tracing_data_init(&data, recording);
	if (!data.formats.count || !(tracepoints->library = open_library(&data)))
		return tracepoints;
	register_strings(tracepoints->library, data.printk_formats);
	trace_seq_init(&tracepoints->text);
	tracepoints->payload = xcalloc(PAYLOAD_ROOM_BYTES, 1);
	tracepoints->event_count = recording->events.count;
	tracepoints->formats = xcalloc(recording->events.count, sizeof(*tracepoints->formats));

	SCOPED_FREE struct known_format *parsed = parse_formats(tracepoints->library, &data);
	ARRAY_EACH (event, &recording->events) {
		const struct tracepoint_format *format = tracing_data_format(&data, event);
		if (format)
			tracepoints->formats[event->index] = parsed[format - data.formats.items];
	}
	return tracepoints;
}

void tracepoints_destroy(struct tracepoints *tracepoints)
{
	if (tracepoints && tracepoints->library) {
		trace_seq_destroy(&tracepoints->text);
		tep_free(tracepoints->library);
		free(tracepoints->formats);
		free(tracepoints->payload);
	}
	free(tracepoints);
}

static struct known_format format_of(const struct tracepoints *tracepoints, const struct event *event)
{
	return event->index < tracepoints->event_count ? tracepoints->formats[event->index]
						       : (struct known_format){ 0 };
}

static struct tracepoint_field describe_field(const struct tep_format_field *field)
{
	return (struct tracepoint_field){ (uint32_t)field->offset,
					  (uint32_t)field->size,
					  .is_number =
						  !(field->flags & (TEP_FIELD_IS_ARRAY | TEP_FIELD_IS_STRING |
								    TEP_FIELD_IS_DYNAMIC)) &&
						  field->size <= (int)sizeof(uint64_t),
					  .is_signed = field->flags & TEP_FIELD_IS_SIGNED,
					  .is_dynamic = field->flags & TEP_FIELD_IS_DYNAMIC,
					  .is_relative = field->flags & TEP_FIELD_IS_RELATIVE };
}

struct tracepoint_field tracepoints_field(struct tracepoints *tracepoints, const struct event *event,
					  const char *name)
{
	struct tep_event *format = format_of(tracepoints, event).format;
	const struct tep_format_field *field = format ? tep_find_any_field(format, name) : NULL;
	return field ? describe_field(field) : (struct tracepoint_field){ 0 };
}

bool tracepoints_check_field(struct tracepoints *tracepoints, const struct recording *recording,
			     const char *name, const char *alternatives, struct error *err)
{
	SCOPED_BUFFER struct buffer known = { 0 };
	ARRAY_EACH (event, &recording->events) {
		const struct tep_event *format = format_of(tracepoints, event).format;
		if (!format || !event_has_fields(event))
			continue;
		if (tracepoints_field(tracepoints, event, name).size)
			return true;
		buffer_printf(&known, "; %s has%s", event->name, format->format.fields ? "" : " none");
		for (const struct tep_format_field *field = format->format.fields; field; field = field->next)
			buffer_printf(&known, " %s%s", field->name, field->next ? "," : "");
	}
	return fail_misuse(err, "'%s' is not %s or a field of a tracepoint%s", name, alternatives,
			   known.size ? buffer_text(&known) : "; the profile has no tracepoint");
}

// Empty if they lie outside the payload.
static struct cursor payload_bytes(const struct sample *sample, uint64_t offset, uint64_t size)
{
	struct cursor in = cursor_over(sample->payload.start, sample->payload.size);
	cursor_take(&in, offset, 1);
	const uint8_t *bytes = cursor_take(&in, size, 1);
	return cursor_over(bytes, in.overrun ? 0 : size);
}

// A dynamic field holds the offset and the size of its contents.
static struct cursor field_bytes(const struct sample *sample, struct tracepoint_field field)
{
	struct cursor in = payload_bytes(sample, field.offset, field.size);
	if (!field.is_dynamic)
		return in;
	uint64_t offset = cursor_u16(&in) + (field.is_relative ? (uint64_t)field.offset + field.size : 0);
	return payload_bytes(sample, offset, cursor_u16(&in));
}

int64_t tracepoint_number(const struct sample *sample, struct tracepoint_field field)
{
	struct cursor in = payload_bytes(sample, field.offset, field.size);
	if (!in.left || in.left > sizeof(uint64_t))
		return 0;
	uint64_t value = 0;
	memcpy(&value, in.next, in.left);
	uint64_t sign = UINT64_C(1) << (8 * in.left - 1);
	return (int64_t)(field.is_signed ? (value ^ sign) - sign : value);
}

void tracepoint_text(const struct sample *sample, struct tracepoint_field field, char *out, size_t out_size)
{
	struct cursor in = field_bytes(sample, field);
	snprintf(out, out_size, "%.*s", (int)in.left, in.left ? (const char *)in.next : "");
}

static void print_field(const struct sample *sample, const struct tep_format_field *field, struct buffer *out)
{
	struct tracepoint_field place = describe_field(field);
	struct cursor in = field_bytes(sample, place);
	if (field->flags & TEP_FIELD_IS_STRING)
		buffer_append(out, in.next, in.left ? strnlen((const char *)in.next, in.left) : 0);
	else if (field->flags & TEP_FIELD_IS_ARRAY || place.size > sizeof(uint64_t))
		while (in.left)
			buffer_printf(out, "%02x", cursor_u8(&in));
	else if (place.is_signed)
		buffer_printf(out, "%" PRId64, tracepoint_number(sample, place));
	else
		buffer_printf(out, field->flags & TEP_FIELD_IS_POINTER ? "0x%" PRIx64 : "%" PRIu64,
			      (uint64_t)tracepoint_number(sample, place));
}

void tracepoints_print_field(struct tracepoints *tracepoints, const struct sample *sample, const char *name,
			     struct buffer *out)
{
	struct tep_event *format = format_of(tracepoints, sample->event).format;
	const struct tep_format_field *field = format ? tep_find_any_field(format, name) : NULL;
	if (field && sample->payload.size)
		print_field(sample, field, out);
}

static void print_fields(const struct sample *sample, const struct tep_event *format, struct buffer *out)
{
	for (const struct tep_format_field *field = format->format.fields; field; field = field->next) {
		buffer_printf(out, "%s=", field->name);
		print_field(sample, field, out);
		if (field->next)
			buffer_append_u8(out, ' ');
	}
}

// The most that a count in a print format can come to for this payload.
static uint64_t most_of(const struct tep_print_arg *count, struct tep_event *format,
			const struct sample *sample)
{
	switch (count ? count->type : TEP_PRINT_NULL) {
	case TEP_PRINT_ATOM:
		return strtoull(count->atom.atom, NULL, 0);
	case TEP_PRINT_DYNAMIC_ARRAY_LEN:
		return UINT16_MAX;
	case TEP_PRINT_TYPE:
		return most_of(count->typecast.item, format, sample);
	case TEP_PRINT_OP:
		return strcmp(count->op.op, "/") ? UINT64_MAX : most_of(count->op.left, format, sample);
	case TEP_PRINT_FIELD: {
		const struct tep_format_field *field = tep_find_any_field(format, count->field.name);
		bool is_in_payload = field && (uint32_t)(field->offset + field->size) <= sample->payload.size;
		return is_in_payload ? (uint64_t)tracepoint_number(sample, describe_field(field))
				     : UINT64_MAX;
	}
	default:
		return UINT64_MAX;
	}
}

// __print_hex and __print_array read as many items as they are told to.
static bool has_sane_counts(const struct tep_print_arg *arg, struct tep_event *format,
			    const struct sample *sample)
{
	switch (arg ? arg->type : TEP_PRINT_NULL) {
	case TEP_PRINT_HEX:
	case TEP_PRINT_HEX_STR:
		return most_of(arg->hex.size, format, sample) <= UINT16_MAX;
	case TEP_PRINT_INT_ARRAY:
		return most_of(arg->int_array.count, format, sample) <= UINT16_MAX;
	case TEP_PRINT_OP:
		return has_sane_counts(arg->op.left, format, sample) &&
		       has_sane_counts(arg->op.right, format, sample);
	default:
		return true;
	}
}

// The library picks the format by the type at the start of the payload.
static bool can_library_print(const struct tracepoints *tracepoints, const struct sample *sample,
			      struct known_format known, struct tep_record *record)
{
	for (const struct tep_print_arg *arg = known.format->print_fmt.args; arg; arg = arg->next)
		if (!has_sane_counts(arg, known.format, sample))
			return false;
	return known.has_print_format && sample->payload.size >= sizeof(uint16_t) &&
	       tep_find_event_by_record(tracepoints->library, record) == known.format;
}

void tracepoints_print(struct tracepoints *tracepoints, const struct sample *sample, struct buffer *out)
{
	struct known_format known = format_of(tracepoints, sample->event);
	if (!known.format || !sample->payload.size)
		return;
	struct tep_record record = { .data = memcpy(tracepoints->payload, sample->payload.start,
						    sample->payload.size),
				     .size = (int)sample->payload.size };
	if (can_library_print(tracepoints, sample, known, &record)) {
		trace_seq_reset(&tracepoints->text);
		tep_print_event(tracepoints->library, &tracepoints->text, &record, "%s", TEP_PRINT_INFO);
		const char *text = tracepoints->text.buffer;
		buffer_append(out, text, strnlen(text, tracepoints->text.len));
	} else {
		print_fields(sample, known.format, out);
	}
	memset(tracepoints->payload, 0, sample->payload.size);
}
