#include "common/profile/selector.h"

#include "common/base/log.h"
#include "common/base/text.h"
#include "common/profile/waker.h"
#include "common/profile/weight_fields.h"

void criteria_deinit(struct criteria *criteria)
{
	ARRAY_DEINIT(&criteria->pids);
	ARRAY_DEINIT(&criteria->tids);
	patterns_deinit(&criteria->stacks.focus);
	patterns_deinit(&criteria->stacks.ignore);
	patterns_deinit(&criteria->stacks.hide);
}

bool criteria_drop_samples(const struct criteria *criteria)
{
	return criteria->pids.count || criteria->tids.count || criteria->comm || criteria->window.from.kind ||
	       criteria->window.until.kind || criteria->min_wait_ns ||
	       stack_criteria_drop_stacks(&criteria->stacks);
}

void criteria_explain_empty(const struct criteria *criteria, const struct profile *profile)
{
	SCOPED_BUFFER struct buffer hints = { 0 };
	uint64_t length_ns = profile->last_time - profile->first_time;
	if (criteria->pids.count || criteria->tids.count || criteria->comm)
		buffer_append_text(&hints, "; unspool report --by thread lists the names and ids");
	if (criteria->window.from.kind || criteria->window.until.kind) {
		buffer_printf(&hints, "; the profile lasts %s", format_duration(length_ns).text);
		if (profile->clocks.realtime)
			buffer_printf(
				&hints, " and ends at %s",
				format_time_of_day(clocks_realtime_at(&profile->clocks, profile->last_time))
					.text);
	}
	log_notice("no sample passes the filters%s", buffer_text(&hints));
}

static void refresh_profile(struct selector *selector)
{
	if (selector->profile == selector->source)
		return;
	selector->with_shown_stacks = *selector->source;
	selector->with_shown_stacks.tables = selector->stacks.shown;
}

bool selector_init(struct selector *selector, const struct criteria *criteria, const struct profile *source,
		   struct error *err)
{
	bool drops_frames = stack_criteria_drop_frames(&criteria->stacks);
	*selector = (struct selector){
		.profile = drops_frames ? &selector->with_shown_stacks : source,
		.is_active =
			drops_frames || criteria_drop_samples(criteria) || criteria->weight == WEIGHT_FIELD,
		.criteria = criteria,
		.source = source,
		.window = criteria->window,
	};
	stack_filter_init(&selector->stacks, &criteria->stacks, &source->tables);
	refresh_profile(selector);
	if (criteria->weight != WEIGHT_FIELD)
		return true;
	selector->weight_fields = xcalloc(source->recording->events.count, sizeof(*selector->weight_fields));
	return weight_fields_find(source->recording, criteria->weight_field, selector->weight_fields, err);
}

void selector_deinit(struct selector *selector)
{
	stack_filter_deinit(&selector->stacks);
	free(selector->weight_fields);
	table_deinit(&selector->skipped_by_id);
	table_deinit(&selector->skipped_by_place);
	arena_deinit(&selector->arena);
	*selector = (struct selector){ 0 };
}

static bool admits(const number_list *ids, uint32_t id)
{
	return !ids->count || number_list_has(ids, id);
}

// A part does not tell how long its whole wait is.
static bool may_be_long_enough(const struct sample *sample, uint64_t min_wait_ns)
{
	return !event_spans_time(sample->event) || sample->period >= min_wait_ns ||
	       sample_is_part_of_wait(sample);
}

// A scheduling track needs every switch on its CPU, whichever threads are chosen.
static bool is_chosen(struct selector *selector, const struct sample *sample)
{
	const struct criteria *criteria = selector->criteria;
	if (sample->event->role == ROLE_SCHED_TRACE)
		return true;
	return admits(&criteria->pids, sample->pid) && admits(&criteria->tids, sample->tid) &&
	       (!criteria->comm || !strcmp(criteria->comm, sample->thread_name) ||
		!strcmp(criteria->comm, sample->process_name)) &&
	       may_be_long_enough(sample, criteria->min_wait_ns) &&
	       (!stack_criteria_drop_stacks(&criteria->stacks) ||
		stack_filter_keeps(&selector->stacks, &sample->stack));
}

// Returns whether any of the sample lies in the window.
static bool clip_to_window(struct selector *selector, struct item *item)
{
	struct time_range range;
	if (!time_window_place(&selector->window, selector->source, &range, &selector->fault))
		return false;
	uint64_t start = sample_start(&item->sample), end = item->time;
	if (start >= range.from && end < range.until)
		return true;
	uint64_t from = MAX(start, range.from), until = MIN(end, range.until);
	if (from >= until)
		return false;
	struct sample *sample = item_change_sample(item);
	if (sample->wait)
		sample_cut_wait(sample, from, until);
	sample->period = until - from;
	item->time = sample->time = MIN(end, range.until - 1);
	return true;
}

// Counters hold running totals, so what they counted for a sample that is dropped would otherwise be put down
// to the next one that is kept.
static void settle_counters(struct selector *selector, struct item *item, bool is_kept)
{
	if (!item->sample.counter_count || (is_kept && !selector->skipped_by_id.count))
		return;
	struct sample *sample = item_change_sample(item);
	sample->counters = arena_copy(&selector->arena, sample->counters,
				      sample->counter_count * sizeof(struct counter));
	for (size_t i = 0; i < sample->counter_count; i++) {
		struct counter *counter = &sample->counters[i];
		uint64_t place = counter_place(sample, i), skipped = is_kept ? 0 : counter->delta;
		counter->value -= table_put(&selector->skipped_by_id, counter->id ?: ~place)->number +=
			skipped;
		counter->total -= table_put(&selector->skipped_by_place, place)->number += skipped;
	}
}

static void drop_frames(struct selector *selector, struct item *item)
{
	struct sample *sample = item_change_sample(item);
	sample->stack.node = stack_filter_show(&selector->stacks, sample->stack.node);
	struct wait *wait = sample->wait;
	if (!wait)
		return;
	wait->is_by_interrupt = waker_of(&selector->source->tables, wait).is_interrupt;
	wait->waker_stack.node = stack_filter_show(&selector->stacks, wait->waker_stack.node);
}

// A negative number, such as the error that a system call returns, weighs nothing. Where only some hits are
// sampled, each stands for as many as its period, except that the scheduler's statistics count nanoseconds
// instead of hits, and so have the sum in their period already.
static uint64_t field_weight(const struct sample *sample, struct tracepoint_field field)
{
	uint64_t value = (uint64_t)MAX(tracepoint_number(sample, field), 0), weight;
	if (field.size && event_records_every_occurrence(sample->event))
		return value;
	if (!field.size || starts_with(sample->event->name, "sched:sched_stat_"))
		return sample->period;
	return __builtin_mul_overflow(value, sample->period, &weight) ? INT64_MAX : weight;
}

static bool select_sample(struct selector *selector, struct item *item)
{
	struct sample *sample = &item->sample;
	arena_reset(&selector->arena);
	if (sample->wait)
		sample->wait = arena_copy(&selector->arena, sample->wait, sizeof(*sample->wait));
	bool is_kept = is_chosen(selector, sample) && clip_to_window(selector, item);
	settle_counters(selector, item, is_kept);
	if (is_kept && selector->profile != selector->source)
		drop_frames(selector, item);
	if (is_kept && selector->weight_fields)
		sample->field_weight = field_weight(sample, selector->weight_fields[sample->event->index]);
	return is_kept;
}

// The totals that capture has read include the samples that are dropped.
static void drop_counter_totals(struct selector *selector, struct item *item)
{
	arena_reset(&selector->arena);
	Note *note = arena_copy(&selector->arena, item->note, sizeof(*note));
	note->counter_totals =
		arena_copy(&selector->arena, note->counter_totals, sizeof(*note->counter_totals));
	note->counter_totals->has_count = false;
	*item = item_of_note(note);
}

bool selector_apply(struct selector *selector, struct item *item)
{
	if (!selector->is_active)
		return true;
	if (selector->must_restart) {
		selector_check(selector, &selector->fault); // Keeps the stack filter's fault.
		stack_filter_deinit(&selector->stacks);
		stack_filter_init(&selector->stacks, &selector->criteria->stacks, &selector->source->tables);
	}
	selector->must_restart = item->kind == ITEM_RESTART;
	bool is_kept = item->kind != ITEM_SAMPLE || select_sample(selector, item);
	if (item_is_note(item, UNSPOOL__NOTE__BODY_COUNTER_TOTALS) &&
	    criteria_drop_samples(selector->criteria))
		drop_counter_totals(selector, item);
	refresh_profile(selector);
	return is_kept;
}

bool selector_check(const struct selector *selector, struct error *err)
{
	const struct error *fault = selector->stacks.fault.kind ? &selector->stacks.fault : &selector->fault;
	if (fault->kind)
		*err = *fault;
	return !fault->kind;
}
