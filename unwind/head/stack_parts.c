#include "unwind/head/stack_parts.h"

#include "common/base/error.h"
#include "common/perf/stack_part.h"

// Nothing can leave the store before the sample arrives, so its parts may not fill it.
enum { STORE_BYTES_PER_PART_BYTE = 2 };

void sample_parts_release(struct sample_parts *parts, struct store *store)
{
	if (!parts)
		return;
	ARRAY_EACH (record, &parts->records)
		store_drop(store, record);
	ARRAY_DEINIT(&parts->records);
	free(parts);
}

void stack_parts_deinit(struct stack_parts *parts, struct store *store)
{
	sample_parts_release(parts->arriving, store);
	TABLE_EACH (entry, &parts->by_sample)
		sample_parts_release(entry->pointer, store);
	table_deinit(&parts->by_sample);
}

bool stack_parts_add(struct stack_parts *parts, struct store *store, const struct record *record,
		     struct error *err)
{
	struct stack_part part;
	if (!stack_part_parse(record, &part))
		return fail_damaged(err, "a part of a stack is longer than its record");
	struct sample_parts *own = parts->arriving;
	if (!own || own->time != part.time || own->tid != part.tid) {
		sample_parts_release(own, store);
		own = parts->arriving =
			xmemdup(&(struct sample_parts){ .time = part.time, .tid = part.tid }, sizeof(*own));
	}
	own->bytes += record->size;
	own->is_shed = own->bytes > blocks_bytes(store->copies.count) / STORE_BYTES_PER_PART_BYTE;
	if (!own->is_shed)
		ARRAY_PUSH(&own->records, store_keep(store, record, NULL));
	return true;
}

void stack_parts_close(struct stack_parts *parts, const struct kept_record *sample)
{
	if (parts->arriving)
		table_put(&parts->by_sample, (uintptr_t)sample->bytes)->pointer = parts->arriving;
	parts->arriving = NULL;
}

static int compare_ranges(const void *left, const void *right)
{
	const struct stack_range *a = left, *b = right;
	return a->address != b->address ? COMPARE(a->address, b->address) : COMPARE(a->size, b->size);
}

static void add_to_user_state(const struct sample_parts *own, struct arena *arena, struct user_state *user)
{
	struct stack_range *ranges = arena_take(arena, (1 + own->records.count) * sizeof(*ranges));
	uint32_t count = 0;
	if (user->range_count)
		ranges[count++] = user->ranges[0];
	ARRAY_EACH (kept, &own->records) {
		const struct record record = record_view(kept->bytes, kept->size);
		struct stack_part part;
		stack_part_parse(&record, &part);
		if (part.kind == PART_INTERPRETED)
			user->interpreted = part.bytes;
		else if (part.kind == PART_STACK && count)
			ranges[count++] =
				(struct stack_range){ part.address, part.bytes.start, part.bytes.size };
	}
	// A signal handler's own stack may lie above the one that it interrupted.
	if (count > 2)
		qsort(ranges + 1, count - 1, sizeof(*ranges), compare_ranges);
	user->ranges = ranges;
	user->range_count = count;
}

struct sample_parts *stack_parts_join(struct stack_parts *parts, const struct kept_record *record,
				      struct arena *arena, struct sample *sample)
{
	struct sample_parts *own =
		parts->by_sample.count ? table_pointer(&parts->by_sample, (uintptr_t)record->bytes) : NULL;
	if (!own)
		return NULL;
	table_remove(&parts->by_sample, (uintptr_t)record->bytes);
	if (own->time != sample->time || own->tid != sample->tid)
		return own;
	add_to_user_state(own, arena, &sample->user);
	if (own->is_shed)
		sample->stack.end = END_SHED;
	return own;
}
