#include "unwind/head/order.h"

void order_deinit(struct order *order)
{
	ARRAY_DEINIT(&order->heap);
}

static bool is_before(const struct pending *a, const struct pending *b)
{
	return a->time != b->time ? a->time < b->time : (int32_t)(a->arrival - b->arrival) < 0;
}

void order_add(struct order *order, struct pending record)
{
	record.arrival = order->arrivals++;
	order->newest = MAX(order->newest, record.time);
	ARRAY_RESERVE(&order->heap, order->heap.count + 1);
	struct pending *heap = order->heap.items;
	size_t at = order->heap.count++;
	for (; at && is_before(&record, &heap[(at - 1) / 2]); at = (at - 1) / 2)
		heap[at] = heap[(at - 1) / 2];
	heap[at] = record;
}

void order_end_round(struct order *order)
{
	order->safe_until = MAX(order->safe_until, order->newest_before_marker);
	order->newest_before_marker = order->newest;
}

void order_make_room(struct order *order)
{
	order->forced = (order->heap.count + 3) / 4;
}

void order_finish(struct order *order)
{
	order->safe_until = UINT64_MAX;
}

static void remove_oldest(struct order *order)
{
	struct pending *heap = order->heap.items;
	size_t count = --order->heap.count, at = 0;
	for (size_t child = 1; child < count; at = child, child = 2 * at + 1) {
		child += child + 1 < count && is_before(&heap[child + 1], &heap[child]);
		if (!is_before(&heap[child], &heap[count]))
			break;
		heap[at] = heap[child];
	}
	heap[at] = heap[count];
}

bool order_take(struct order *order, struct pending *out)
{
	if (!order->heap.count)
		return false;
	const struct pending *oldest = &order->heap.items[0];
	if (oldest->time > MAX(order->safe_until, order->last_released) && !order->forced)
		return false;
	order->forced -= order->forced != 0;
	*out = *oldest;
	remove_oldest(order);
	if (order->heap.count)
		sample_prefetch(oldest->record.bytes, oldest->record.size);
	order->late += out->is_timed && out->time < order->last_released;
	order->last_released = MAX(order->last_released, out->time);
	return true;
}
