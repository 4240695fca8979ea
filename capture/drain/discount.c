#include "capture/drain/discount.h"

#define ALL_THREADS UINT32_MAX

struct discount {
	uint32_t tid;
	uint64_t last_value, skipped;
};

void discounts_deinit(struct discounts *discounts)
{
	TABLE_EACH (entry, &discounts->by_counter)
		free(entry->pointer);
	table_deinit(&discounts->by_counter);
}

// An inherited counter runs separately for each thread, under one id.
static struct discount *discount_of(struct discounts *discounts, const struct sample *sample,
				    struct counter counter)
{
	uint32_t tid = sample->event->attr.inherit ? sample->tid : ALL_THREADS;
	struct table_entry *entry = table_put(&discounts->by_counter, key_pair((uint32_t)counter.id, tid));
	if (!entry->pointer)
		entry->pointer = xcalloc(1, sizeof(struct discount));
	struct discount *discount = entry->pointer;
	if (counter.value < discount->skipped) // A new thread has the tid.
		*discount = (struct discount){ 0 };
	discount->tid = tid;
	return discount;
}

void discounts_skip(struct discounts *discounts, const struct sample *sample)
{
	for (size_t i = 0; i < sample->counter_count; i++) {
		const struct counter counter = sample_counter(sample, i);
		struct discount *discount = discount_of(discounts, sample, counter);
		// A sample that interrupts another comes second in the ring, but may have read first.
		discount->skipped += counter.value - MIN(counter.value, discount->last_value);
		discount->last_value = counter.value;
	}
}

void discounts_apply(struct discounts *discounts, const struct sample *sample, uint8_t *copy)
{
	for (size_t i = 0; i < sample->counter_count; i++) {
		const struct counter counter = sample_counter(sample, i);
		struct discount *discount = discount_of(discounts, sample, counter);
		discount->last_value = counter.value;
		memcpy(copy + counter.value_offset, &(uint64_t){ counter.value - discount->skipped },
		       sizeof(uint64_t));
	}
}

void discounts_sweep(struct discounts *discounts, const struct tasks *tasks)
{
	struct table kept = { 0 };
	TABLE_EACH (entry, &discounts->by_counter) {
		const struct discount *discount = entry->pointer;
		if (discount->tid == ALL_THREADS || tasks_find(tasks, discount->tid))
			table_put(&kept, entry->key)->pointer = entry->pointer;
		else
			free(entry->pointer);
	}
	table_deinit(&discounts->by_counter);
	discounts->by_counter = kept;
}
