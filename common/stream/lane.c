#include "common/stream/lane.h"

#include <stdarg.h>
#include <stdio.h>

#include "common/perf/limits.h"
#include "common/stream/decompress.h"

// perf record 2>&1 leaves its closing remarks in the stream.
#define PERF_REMARK "[ perf r"

enum { MAX_REMARK_BYTES = 8192, TRACING_RECORD_MAX_BYTES = 16 };

void lane_deinit(struct lane *lane)
{
	window_deinit(&lane->window);
	window_deinit(&lane->inflated);
}

__attribute__((format(printf, 2, 3))) static enum read_result end_with_flaw(struct lane *lane,
									    const char *format, ...)
{
	va_list args;
	va_start(args, format);
	vsnprintf(lane->flaw, sizeof(lane->flaw), format, args);
	va_end(args);
	lane->has_ended = true;
	return READ_END;
}

// Says what it means that the window could not show what was needed.
static enum read_result come_short(struct lane *lane, const struct window *window, enum source_result result)
{
	if (result == SOURCE_WAIT)
		return READ_WAIT;
	if (result == SOURCE_FAILED)
		return end_with_flaw(lane, "%s", window->source->failure);
	if (window->left || lane->inflated.left)
		return end_with_flaw(lane, FLAW_CUT_SHORT);
	lane->has_ended = true;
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

static enum source_result need_header(struct lane *lane, struct window *window)
{
	for (;;) {
		if (window == &lane->window)
			lane->record_offset = window->offset;
		enum source_result result = window_need(window, RECORD_HEADER_BYTES);
		if (result != SOURCE_BYTES || memcmp(window->next, PERF_REMARK, RECORD_HEADER_BYTES) != 0)
			return result;
		if ((result = skip_remark(window)) != SOURCE_BYTES)
			return result;
	}
}

static enum read_result cut_record(struct lane *lane, struct window *window)
{
	enum source_result result = need_header(lane, window);
	if (result != SOURCE_BYTES)
		return come_short(lane, window, result);
	size_t size = load_u16(window->next + offsetof(struct perf_event_header, size));
	if (size < RECORD_HEADER_BYTES)
		return end_with_flaw(lane, "is damaged (a record claims a size of %zu bytes)", size);
	if ((result = window_need(window, size)) != SOURCE_BYTES)
		return come_short(lane, window, result);
	lane->record = record_view(window->next, size);

	uint64_t payload = payload_size(&lane->record);
	if (payload > MAX_PAYLOAD_BYTES)
		return end_with_flaw(lane, "is damaged (a record claims more than the limit of %s)",
				     format_size(MAX_PAYLOAD_BYTES).text);
	if (payload) {
		if ((result = window_need(window, size + payload)) != SOURCE_BYTES)
			return come_short(lane, window, result);
		lane->record = record_view(window->next, size + payload);
	}
	window_skip(window, lane->record.size);
	return READ_RECORD;
}

static bool is_compressed(const struct record *record)
{
	return record->type == RECORD_COMPRESSED || record->type == RECORD_COMPRESSED2;
}

static void feed_compressed(struct lane *lane)
{
	struct cursor in = record_fields(&lane->record);
	uint64_t size = lane->record.type == RECORD_COMPRESSED2 ? cursor_u64(&in) : in.left;
	const uint8_t *bytes = cursor_take(&in, size, 1);
	if (in.overrun) {
		end_with_flaw(lane, "is damaged (a compressed record claims more than it holds)");
		return;
	}
	if (!lane->feed) {
		lane->feed = source_of_feed();
		lane->inflated.source =
			source_of_compressed(&(struct window){ lane->feed }, COMPRESSION_ZSTD);
	}
	source_feed(lane->feed, bytes, size);
	lane->inflated_limit = lane->inflated.offset + MAX_INFLATED_RECORD_BYTES;
}

// Waits for the next compressed record, which may complete one that this one began.
static enum read_result cut_inflated_record(struct lane *lane)
{
	enum read_result result = cut_record(lane, &lane->inflated);
	if (result == READ_RECORD && is_compressed(&lane->record))
		return end_with_flaw(lane, "is damaged (a compressed record holds another)");
	if (lane->inflated.offset > lane->inflated_limit)
		return end_with_flaw(lane, "is damaged (a compressed record expands beyond the limit of %s)",
				     format_size(MAX_INFLATED_RECORD_BYTES).text);
	return result;
}

enum read_result lane_next(struct lane *lane)
{
	while (!lane->has_ended) {
		enum read_result result = lane->feed ? cut_inflated_record(lane) : READ_WAIT;
		if (result != READ_WAIT)
			return result;
		result = cut_record(lane, &lane->window);
		if (result != READ_RECORD || !is_compressed(&lane->record))
			return result;
		feed_compressed(lane);
	}
	return READ_END;
}
