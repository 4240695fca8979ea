#include "mux/rotation/recent.h"

#include "common/base/error.h"

struct recent_header {
	uint64_t time; // The newest when the item came, since not all have their own. 0 before any had.
	uint64_t size;
};

void recent_deinit(struct recent *recent)
{
	buffer_deinit(&recent->held);
	arena_deinit(&recent->arena);
}

void recent_add(struct recent *recent, const struct item *item)
{
	struct buffer *held = &recent->held;
	if (recent->oldest > held->size / 4) {
		buffer_discard(held, recent->oldest);
		recent->oldest = 0;
	}
	recent->newest_time = MAX(recent->newest_time, item->time);
	size_t start = held->size;
	buffer_extend(held, sizeof(struct recent_header));
	item_encode(recent->recording, item, held);
	const struct recent_header header = { recent->newest_time, held->size - start - sizeof(header) };
	memcpy(held->bytes + start, &header, sizeof(header));
	buffer_pad(held, sizeof(uint64_t));
}

static const struct recent_header *oldest_header(const struct recent *recent)
{
	return recent->oldest < recent->held.size ? (const void *)(recent->held.bytes + recent->oldest)
						  : NULL;
}

bool recent_take(struct recent *recent, struct item *out)
{
	const struct recent_header *header = oldest_header(recent);
	if (!header)
		return false;
	const struct record record = record_view((const uint8_t *)(header + 1), header->size);
	recent->oldest += sizeof(*header) + ALIGN_UP(header->size, sizeof(uint64_t));
	arena_reset(&recent->arena);
	struct error cannot_fail; // It has been decoded before.
	return item_decode(recent->recording, &record, &recent->arena, out, &cannot_fail);
}

bool recent_take_expired(struct recent *recent, struct item *out)
{
	const struct recent_header *header = oldest_header(recent);
	if (!header)
		return false;
	uint64_t earliest = recent->newest_time - MIN(recent->newest_time, recent->length_ns);
	bool is_old = header->time < earliest;
	if (!is_old && recent->held.size - recent->oldest <= recent->most_bytes) {
		recent->start_time = recent->start_time ? MAX(recent->start_time, earliest) : 0;
		return false;
	}
	recent->was_shortened |= !is_old;
	recent->start_time = MAX(recent->start_time, header->time);
	return recent_take(recent, out);
}
