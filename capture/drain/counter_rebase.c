#include "capture/drain/counter_rebase.h"

#define ALL_THREADS UINT32_MAX

struct counter_base {
	uint64_t last_value, skipped;
};

void counter_rebase_deinit(struct counter_rebase *rebase)
{
	TABLE_EACH (entry, &rebase->by_counter)
		free(entry->pointer);
	table_deinit(&rebase->by_counter);
}

// An inherited counter runs separately for each thread, under one id.
static struct counter_base *base_of(struct counter_rebase *rebase, const struct sample *sample,
				    struct counter counter)
{
	uint32_t tid = sample->event->attr.inherit ? sample->tid : ALL_THREADS;
	struct table_entry *entry = table_put(&rebase->by_counter, key_pair((uint32_t)counter.id, tid));
	if (!entry->pointer)
		entry->pointer = xcalloc(1, sizeof(struct counter_base));
	struct counter_base *base = entry->pointer;
	if (counter.value < base->skipped) // A new thread has the tid.
		*base = (struct counter_base){ 0 };
	return base;
}

void counter_rebase_skip(struct counter_rebase *rebase, const struct sample *sample)
{
	for (size_t i = 0; i < sample->counter_count; i++) {
		const struct counter counter = sample->counters[i];
		struct counter_base *base = base_of(rebase, sample, counter);
		// A sample that interrupts another comes second in the ring, but may have read first.
		base->skipped += counter.value - MIN(counter.value, base->last_value);
		base->last_value = counter.value;
	}
}

void counter_rebase_apply(struct counter_rebase *rebase, struct sample *sample)
{
	for (size_t i = 0; i < sample->counter_count; i++) {
		const struct counter counter = sample->counters[i];
		struct counter_base *base = base_of(rebase, sample, counter);
		base->last_value = counter.value;
		sample->counters[i].value -= base->skipped;
	}
}

void counter_rebase_sweep(struct counter_rebase *rebase, const struct tasks *tasks)
{
	struct table kept = { 0 };
	TABLE_EACH (entry, &rebase->by_counter) {
		uint32_t tid = (uint32_t)entry->key;
		if (tid == ALL_THREADS || tasks_find(tasks, tid))
			table_put(&kept, entry->key)->pointer = entry->pointer;
		else
			free(entry->pointer);
	}
	table_deinit(&rebase->by_counter);
	rebase->by_counter = kept;
}
