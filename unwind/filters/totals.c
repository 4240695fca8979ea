// An inherited counter starts at 0 for each thread on each CPU, under the id of the counter that it was
// inherited from. perf and Perfetto take differences by id alone, so they need totals that never go back.
#include "unwind/filters/filter.h"

struct totals_filter {
	struct filter filter;
	struct table totals;  // By id.
	struct table threads; // By tid: a table of the last value by id.
};

static bool counts_per_thread(const struct event *event)
{
	return event->attr.inherit && event->attr.sample_type & PERF_SAMPLE_READ &&
	       event->attr.read_format & PERF_FORMAT_ID;
}

static void free_values(struct table *values)
{
	if (values)
		table_deinit(values);
	free(values);
}

static void rewrite(struct totals_filter *self, struct sample *sample)
{
	struct table_entry *thread = table_put(&self->threads, sample->tid);
	if (!thread->pointer)
		thread->pointer = xcalloc(1, sizeof(struct table));
	for (size_t i = 0; i < sample->counter_count; i++) {
		struct counter *counter = &sample->counters[i];
		uint64_t *last = &table_put(thread->pointer, counter->id)->number;
		uint64_t *total = &table_put(&self->totals, counter->id)->number;
		// A value that went back belongs to a new thread with the same tid, whose birth was lost.
		*total += counter->value - (counter->value >= *last ? *last : 0);
		*last = counter->value;
		counter->value = *total;
	}
}

static void totals_write(struct filter *filter, struct item *item)
{
	struct totals_filter *self = (struct totals_filter *)filter;
	if (item->kind == ITEM_SAMPLE && counts_per_thread(item->sample.event)) {
		rewrite(self, item_change_sample(item));
	} else if (item_is_sideband(item, PERF_RECORD_FORK) || item_is_sideband(item, PERF_RECORD_EXIT)) {
		free_values(table_pointer(&self->threads, item->sideband.tid));
		table_remove(&self->threads, item->sideband.tid);
	}
	filter_pass(filter, item);
}

static void totals_finish(struct filter *filter)
{
	struct totals_filter *self = (struct totals_filter *)filter;
	TABLE_EACH (thread, &self->threads)
		free_values(thread->pointer);
	table_deinit(&self->threads);
	table_deinit(&self->totals);
	free(self);
}

struct filter *totals_filter_create(const struct recording *recording, struct filter *next)
{
	ARRAY_EACH (event, &recording->events)
		if (counts_per_thread(event))
			return &NEW(struct totals_filter, { totals_write, totals_finish, next })->filter;
	return next;
}
