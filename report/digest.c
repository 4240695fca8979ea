#include "report/digest.h"

#include "common/stream/interrupt.h"
#include "report/waker.h"

static bool set_up_events(struct digest *digest, struct error *err)
{
	const struct report_options *options = digest->options;
	const struct event *only = NULL;
	if (options->event && !recording_find_event(digest->profile.recording, options->event, &only, err))
		return false;
	const struct recording *recording = digest->profile.recording;
	ARRAY_EACH (event, &recording->events)
		ARRAY_PUSH(&digest->events,
			   {
				   .event = event,
				   .is_shown = event_is_profiled(event) && (!only || event == only),
				   .is_by_period = event_is_weighted_by_period(event, options->weight),
				   .amounts.width = SUM_WIDTH,
				   .wakeups.width = SUM_WIDTH,
			   });
	ARRAY_EACH (member, &digest->events) {
		struct event_digest *leader = &digest->events.items[member->event->leader];
		member->place_in_group = (uint32_t)leader->members.count;
		ARRAY_PUSH(&leader->members, member->event);
		leader->counters.width = leader->members.count;
		leader->shows_counters = (leader->members.count > 1 || leader->event->role == ROLE_POLLED) &&
					 (!only || only->leader == member->event->leader);
	}
	return true;
}

static bool admits(const id_list *ids, uint32_t id)
{
	ARRAY_EACH (wanted, ids)
		if (*wanted == id)
			return true;
	return !ids->count;
}

static bool is_from_chosen_thread(const struct report_options *options, const struct sample *sample)
{
	return admits(&options->pids, sample->pid) && admits(&options->tids, sample->tid) &&
	       (!options->comm || !strcmp(options->comm, sample->thread_name) ||
		!strcmp(options->comm, sample->process_name));
}

static char *name_with_id(const char *name, uint32_t id)
{
	return id == UINT32_MAX ? xstrdup("[unknown]") : xasprintf("%s %u", name, id);
}

static uint64_t key_of(struct digest *digest, const struct sample *sample, uint64_t time)
{
	const struct report_options *options = digest->options;
	if (options->interval_ns)
		return time / options->interval_ns;
	if (options->by != BY_THREAD && options->by != BY_PROCESS)
		return call_tree_add(digest->tree, TREE_ROOT, &digest->profile.tables, &sample->stack);
	const char *name = options->by == BY_THREAD ? sample->thread_name : sample->process_name;
	if (options->diff) // Two runs have only the names in common.
		return call_tree_label(digest->tree, TREE_ROOT, name);
	SCOPED_FREE char *label = name_with_id(name, options->by == BY_THREAD ? sample->tid : sample->pid);
	return call_tree_label(digest->tree, TREE_ROOT, label);
}

// A stretch of time, from the start of the recording.
struct time_range {
	uint64_t from, until;
};

static uint64_t overlap(struct time_range a, struct time_range b)
{
	uint64_t from = MAX(a.from, b.from), until = MIN(a.until, b.until);
	return until > from ? until - from : 0;
}

// How much of the `length` that led up to `end` lies in the window. What precedes the recording counts as
// being at its start.
static uint64_t part_within(struct time_range window, uint64_t end, uint64_t length)
{
	uint64_t early = length > end ? length - end : 0;
	return overlap(window, (struct time_range){ end - (length - early), end }) +
	       (window.from ? 0 : early);
}

static void add_wait(struct digest *digest, const struct sample *sample, struct time_range window,
		     uint64_t time)
{
	const struct wait *wait = sample->wait;
	struct event_digest *event = &digest->events.items[sample->event->index];
	uint64_t blocked_ns = part_within(window, time - MIN(time, wait->runnable_ns), wait->blocked_ns);
	event->blocked_ns += blocked_ns;
	event->runnable_ns += part_within(window, time, wait->runnable_ns);
	if (!blocked_ns)
		return;
	const struct waker found = waker_of(&digest->profile.tables, wait->waker_stack.node);
	uint32_t waker_tid = wait->waker_pid == UINT32_MAX ? UINT32_MAX : wait->waker_tid;
	SCOPED_FREE char *waker =
		found.is_interrupt ? xstrdup("[interrupt]") : name_with_id(wait->waker_name, waker_tid);
	SCOPED_FREE char *woken = name_with_id(sample->thread_name, sample->tid);
	struct intern *strings = &digest->tree->strings;
	struct wakeup wakeup;
	wakeup.waker = intern_text(strings, waker);
	wakeup.woken = intern_text(strings, woken);
	wakeup.function = intern_text(strings, found.function);
	uint64_t *sums =
		sums_for(&event->wakeups, intern_bytes(&event->wakeup_keys, &wakeup, sizeof(wakeup)));
	sums[SUM_COUNT]++;
	sums[SUM_WEIGHT] += blocked_ns;
}

// Moves the weight of a wait back into the intervals that it covers, or the last many of them.
static void spread_over_intervals(struct event_digest *event, uint64_t interval_ns, uint64_t end,
				  uint64_t length)
{
	enum { MOST_INTERVALS = 10000 };
	uint64_t last = end / interval_ns;
	for (uint64_t at = last, room = end % interval_ns; at && length > room && last - at < MOST_INTERVALS;
	     room = interval_ns) {
		length -= room;
		sums_for(&event->amounts, at)[SUM_WEIGHT] -= length;
		sums_for(&event->amounts, --at)[SUM_WEIGHT] += length;
	}
}

static void add_amount(struct digest *digest, const struct sample *sample, struct time_range window,
		       uint64_t time)
{
	struct event_digest *event = &digest->events.items[sample->event->index];
	bool is_wait = event_spans_time(sample->event);
	uint64_t period = is_wait ? part_within(window, time, sample->period) : sample->period;
	if ((time < window.from || time >= window.until) && !(is_wait && period))
		return;
	if (sample->wait)
		add_wait(digest, sample, window, time);
	time = MIN(time, window.until - 1);
	uint64_t weight = event->is_by_period ? period : 1;
	uint64_t *sums = sums_for(&event->amounts, key_of(digest, sample, time));
	sums[SUM_COUNT]++;
	sums[SUM_WEIGHT] += weight;
	event->samples++;
	event->weight += weight;
	event->period_sum += period;
	if (is_wait && event->is_by_period && digest->options->interval_ns)
		spread_over_intervals(event, digest->options->interval_ns, time, period);
}

static void add_counters(struct digest *digest, const struct sample *sample, uint64_t time)
{
	uint32_t leader = sample->event->leader;
	digest->events.items[leader].counter_samples++;
	uint64_t *sums = sums_for(&digest->events.items[leader].counters, key_of(digest, sample, time));
	if (!sample->counter_count) // Each member of this group samples for itself.
		sums[digest->events.items[sample->event->index].place_in_group] += sample->period;
	for (size_t i = 0; i < sample->counter_count; i++) {
		const struct counter *counter = &sample->counters[i];
		if (counter->event && counter->event->leader == leader)
			sums[digest->events.items[counter->event->index].place_in_group] += counter->delta;
	}
}

static void add_sample(struct digest *digest, const struct sample *sample)
{
	const struct report_options *options = digest->options;
	if (!is_from_chosen_thread(options, sample))
		return;
	const struct time_range window = { options->from_ns,
					   options->until_ns ? options->until_ns : UINT64_MAX };
	uint64_t time = sample->time - MIN(sample->time, digest->profile.first_time);
	if (digest->events.items[sample->event->index].is_shown)
		add_amount(digest, sample, window, time);
	if ((sample->counter_count || event_is_profiled(sample->event)) &&
	    digest->events.items[sample->event->leader].shows_counters && time >= window.from &&
	    time < window.until)
		add_counters(digest, sample, time);
}

static void scale_if_multiplexed(const struct profile *profile, struct event_digest *event)
{
	event->times = profile->event_totals[event->event->index].times;
	event->period_sum = counter_scale(event->times, event->period_sum);
	if (!event->is_by_period || !counter_is_multiplexed(event->times))
		return;
	event->weight = 0;
	for (size_t row = 0; row < event->amounts.keys.count; row++) {
		uint64_t *weight = &sums_row(&event->amounts, row)[SUM_WEIGHT];
		event->weight += *weight = counter_scale(event->times, *weight);
	}
}

bool digest_read(struct digest *digest, const struct endpoint *input, struct error *err)
{
	if (!profile_open(&digest->profile, input, err) || !set_up_events(digest, err))
		return false;
	call_tree_restart(digest->tree);
	digest->findings.profile = &digest->profile;
	for (struct item item; profile_await(&digest->profile, &item);) {
		findings_add(&digest->findings, &item);
		if (item.kind == ITEM_SAMPLE)
			add_sample(digest, &item.sample);
		else if (item.kind == ITEM_RESTART)
			call_tree_restart(digest->tree);
	}
	ARRAY_EACH (event, &digest->events)
		scale_if_multiplexed(&digest->profile, event);
	return !stage_interrupted || fail(err, "interrupted");
}

void digest_deinit(struct digest *digest)
{
	ARRAY_EACH (event, &digest->events) {
		sums_deinit(&event->amounts);
		sums_deinit(&event->wakeups);
		sums_deinit(&event->counters);
		intern_deinit(&event->wakeup_keys);
		ARRAY_DEINIT(&event->members);
	}
	ARRAY_DEINIT(&digest->events);
	findings_deinit(&digest->findings);
	profile_deinit(&digest->profile);
}
