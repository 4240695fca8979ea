#include "mux/formats/html/weights.h"

#include "common/profile/counterpart.h"
#include "common/profile/waker.h"

// A page of this size has some 12 MB besides its names. A compiler needs about 15 nodes for each sample.
static const struct cell_limits PAGE_LIMITS = { .cells = 400000, .nodes = 3000000, .threads = 2000 };

void weights_init(struct weights *weights, const struct recording *recording)
{
	*weights = (struct weights){ .recording = recording };
	cells_init(&weights->cells, PAGE_LIMITS);
	intern_bytes(&weights->wakers, &(struct page_waker){ 0 }, sizeof(struct page_waker));
}

void weights_deinit(struct weights *weights)
{
	ARRAY_EACH (series, &weights->series)
		free(series->event.name);
	ARRAY_DEINIT(&weights->series);
	intern_deinit(&weights->wakers);
	table_deinit(&weights->series_by_key);
	cells_deinit(&weights->cells);
}

// One weight of a sample.
struct contribution {
	const struct event *event;
	enum series_part part;
	uint64_t weight;
	bool is_by_period;
	uint32_t waker;
	uint64_t earlier_ns; // How long before the sample its span ended.
};

static uint32_t series_of(struct weights *weights, const struct recording *recording,
			  const struct contribution *contribution, bool is_old)
{
	const struct event *event = contribution->event;
	uint64_t key = key_pair(event->index, is_old * SERIES_PART_COUNT + contribution->part);
	struct table_entry *entry = table_put(&weights->series_by_key, key);
	if (!entry->number) {
		const struct event copy = { event->attr, xstrdup(event->name), .role = event->role,
					    .index = event->index, .leader = event->leader };
		ARRAY_PUSH(&weights->series,
			   { copy, event_ipc_role(recording, event), contribution->part, is_old,
			     contribution->is_by_period,
			     .counterpart = is_old ? event_counterpart(event, recording, weights->recording)
						   : NULL });
		entry->number = weights->series.count;
	}
	return (uint32_t)entry->number - 1;
}

// Returns the series.
static uint32_t contribute(struct weights *weights, const struct recording *recording,
			   const struct sample_place *place, struct contribution contribution)
{
	uint32_t series = series_of(weights, recording, &contribution, place->is_old);
	weights->series.items[series].samples++;
	weights->series.items[series].weight += contribution.weight;
	const struct cell cell = { place->node, place->thread, series, contribution.waker,
				   .weight = contribution.weight };
	if (cell.weight)
		cells_add(&weights->cells, cell,
			  place->time_ns - MIN(contribution.earlier_ns, place->time_ns),
			  contribution.is_by_period && event_spans_time(contribution.event));
	return series;
}

// A thread that was only preempted has no waker.
static uint32_t waker_number(struct weights *weights, const struct tables *tables, const struct wait *wait)
{
	if (!wait || !wait->blocked_ns)
		return 0;
	const struct waker found = waker_of(tables, wait);
	const char *thread_name = found.is_interrupt              ? "[interrupt]"
				  : wait->waker_pid == UINT32_MAX ? "[unknown]"
								  : wait->waker_name;
	struct intern *strings = &weights->cells.tree.strings;
	struct page_waker waker = { intern_text(strings, thread_name) };
	waker.function = intern_text(strings, found.function);
	return intern_bytes(&weights->wakers, &waker, sizeof(waker));
}

void weights_add(struct weights *weights, const struct writer_context *context, const struct sample *sample,
		 const struct sample_place *place)
{
	const struct recording *recording = context->profile->recording;
	const struct event *event = sample->event;
	bool is_by_period = event_is_weighted_by_period(event, context->weight);
	uint64_t weight = sample_weight(sample, context->weight);
	uint32_t waker = waker_number(weights, &context->profile->tables, sample->wait);
	if (sample->wait && is_by_period) {
		uint64_t runnable = MIN(sample->wait->runnable_ns, weight);
		contribute(weights, recording, place,
			   (struct contribution){ event, PART_BLOCKED, weight - runnable, true, waker,
						  runnable });
		contribute(weights, recording, place,
			   (struct contribution){ event, PART_RUNNABLE, runnable, true });
		return;
	}
	uint32_t series =
		contribute(weights, recording, place,
			   (struct contribution){ event, PART_SAMPLED, weight, is_by_period, waker });
	// With --event, the counts that came with the other members' samples are missing.
	if (sample->counter_count < 2 || sample->wait || context->only_event)
		return;
	// The counter of the event that took the sample says no more than its samples do, except that IPC
	// needs it exact.
	bool needs_own_count = weights->series.items[series].ipc_role != IPC_NONE;
	for (size_t i = 0; i < sample->counter_count; i++) {
		const struct counter *counter = &sample->counters[i];
		if (counter->event && (counter->event != event || needs_own_count))
			contribute(
				weights, recording, place,
				(struct contribution){ counter->event, PART_COUNTED, counter->delta, true });
	}
}

void weights_take_times(struct weights *weights, const struct profile *profile, bool is_old)
{
	ARRAY_EACH (series, &weights->series)
		if (series->is_old == is_old && series->is_by_period)
			series->times = profile->event_totals[series->event.index].times;
}
