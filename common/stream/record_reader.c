#include "common/stream/record_reader.h"

#include <stdarg.h>
#include <stdio.h>

#include "common/perf/limits.h"
#include "common/stream/decompress.h"

// perf record 2>&1 leaves its closing remarks in the stream.
#define PERF_REMARK "[ perf r"

enum { MAX_REMARK_BYTES = 8192, TRACING_RECORD_MAX_BYTES = 16 };

void record_reader_deinit(struct record_reader *reader)
{
	window_deinit(&reader->window);
	window_deinit(&reader->inflated);
}

__attribute__((format(printf, 2, 3))) static enum read_result end_with_damage(struct record_reader *reader,
									      const char *format, ...)
{
	va_list args;
	va_start(args, format);
	vsnprintf(reader->damage, sizeof(reader->damage), format, args);
	va_end(args);
	reader->has_ended = true;
	return READ_END;
}

// Says what it means that the window could not show what was needed.
static enum read_result come_short(struct record_reader *reader, const struct window *window,
				   enum source_result result)
{
	if (result == SOURCE_WAIT)
		return READ_WAIT;
	reader->is_cut_short = result == SOURCE_FAILED ? window->source->is_cut_short
						       : window->left || reader->inflated.left;
	if (result == SOURCE_FAILED)
		return end_with_damage(reader, "%s", window->source->failure);
	if (reader->is_cut_short)
		return end_with_damage(reader, DAMAGE_CUT_SHORT);
	reader->has_ended = true;
	return READ_END;
}

// How much follows a record outside the size in its header.
static uint64_t payload_size(const struct record *record)
{
	struct cursor in = record_fields(record);
	switch (record->type) {
	case RECORD_TRACING_DATA:
		return record->size <= TRACING_RECORD_MAX_BYTES ? cursor_u32(&in) : 0;
	case RECORD_AUXTRACE:
	case RECORD_DEFINITIONS:
		return cursor_u64(&in);
	default:
		return 0;
	}
}

static enum source_result skip_remark(struct window *window)
{
	for (size_t size = 1;; size++) {
		enum source_result result = window_need(window, size);
		if (result != SOURCE_BYTES)
			return result;
		if (window->next[size - 1] == '\n' || size == MAX_REMARK_BYTES) {
			window_skip(window, size);
			return SOURCE_BYTES;
		}
	}
}

static enum source_result need_header(struct record_reader *reader, struct window *window)
{
	for (;;) {
		if (window == &reader->window)
			reader->record_offset = window->offset;
		enum source_result result = window_need(window, RECORD_HEADER_BYTES);
		if (result != SOURCE_BYTES || memcmp(window->next, PERF_REMARK, RECORD_HEADER_BYTES) != 0)
			return result;
		if ((result = skip_remark(window)) != SOURCE_BYTES)
			return result;
	}
}

static enum read_result cut_record(struct record_reader *reader, struct window *window)
{
	enum source_result result = need_header(reader, window);
	if (result != SOURCE_BYTES)
		return come_short(reader, window, result);
	size_t size = load_u16(window->next + offsetof(struct perf_event_header, size));
	if (size < RECORD_HEADER_BYTES)
		return end_with_damage(reader, "is damaged (a record claims a size of %zu bytes)", size);
	if ((result = window_need(window, size)) != SOURCE_BYTES)
		return come_short(reader, window, result);
	reader->record = record_view(window->next, size);

	uint64_t payload = payload_size(&reader->record);
	if (payload > MAX_PAYLOAD_BYTES)
		return end_with_damage(reader, "is damaged (a record claims more than the limit of %s)",
				       format_size(MAX_PAYLOAD_BYTES).text);
	if (payload) {
		if ((result = window_need(window, size + payload)) != SOURCE_BYTES)
			return come_short(reader, window, result);
		reader->record = record_view(window->next, size + payload);
	}
	window_skip(window, reader->record.size);
	return READ_RECORD;
}

static bool is_compressed(const struct record *record)
{
	return record->type == RECORD_COMPRESSED || record->type == RECORD_COMPRESSED2;
}

static void feed_compressed(struct record_reader *reader)
{
	struct cursor in = record_fields(&reader->record);
	uint64_t size = reader->record.type == RECORD_COMPRESSED2 ? cursor_u64(&in) : in.left;
	const uint8_t *bytes = cursor_take(&in, size, 1);
	if (in.overrun) {
		end_with_damage(reader, "is damaged (a compressed record claims more than it holds)");
		return;
	}
	if (!reader->feed) {
		reader->feed = source_of_feed();
		reader->inflated.source =
			source_of_compressed(&(struct window){ reader->feed }, COMPRESSION_ZSTD);
	}
	source_feed(reader->feed, bytes, size);
	reader->inflated_limit = reader->inflated.offset + MAX_INFLATED_RECORD_BYTES;
}

// Waits for the next compressed record, which may complete one that this one began.
static enum read_result cut_inflated_record(struct record_reader *reader)
{
	enum read_result result = cut_record(reader, &reader->inflated);
	if (result == READ_RECORD && is_compressed(&reader->record))
		return end_with_damage(reader, "is damaged (a compressed record holds another)");
	if (reader->inflated.offset > reader->inflated_limit)
		return end_with_damage(reader,
				       "is damaged (a compressed record expands beyond the limit of %s)",
				       format_size(MAX_INFLATED_RECORD_BYTES).text);
	return result;
}

enum read_result record_reader_next(struct record_reader *reader)
{
	while (!reader->has_ended) {
		enum read_result result = reader->feed ? cut_inflated_record(reader) : READ_WAIT;
		if (result != READ_WAIT)
			return result;
		result = cut_record(reader, &reader->window);
		if (result != READ_RECORD || !is_compressed(&reader->record))
			return result;
		feed_compressed(reader);
	}
	return READ_END;
}
