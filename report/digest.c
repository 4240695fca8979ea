#include "report/digest.h"

#include "common/cli/pool_options.h"
#include "common/ipc/run_stats.h"
#include "common/profile/waker.h"
#include "common/stream/interrupt.h"

enum { ITEMS_BETWEEN_MEASUREMENTS = 1024 };

static bool suits_view(const struct digest *digest, const struct event *event)
{
	const struct report_options *options = digest->context->options;
	if (options->by == BY_FIELD)
		return event_has_fields(event) &&
		       tracepoints_field(digest->tracepoints, event, options->by_field).size;
	return options->waits ? event_spans_time(event) : event_is_profiled(event);
}

static void set_up_groups(struct digest *digest)
{
	const struct event *only = digest->only_event;
	ARRAY_EACH (member, &digest->events) {
		struct event_digest *leader = &digest->events.items[member->event->leader];
		member->place_in_group = (uint32_t)leader->members.count;
		ARRAY_PUSH(&leader->members, member->event);
		leader->counters.width = leader->members.count;
		leader->shows_counters = (leader->members.count > 1 || leader->event->role == ROLE_POLLED) &&
					 (!only || only->leader == member->event->leader) &&
					 !digest->tracepoints;
	}
}

// Returns whether any is shown.
static bool start_events(struct digest *digest)
{
	const struct report_options *options = digest->context->options;
	bool shows_any = false;
	ARRAY_EACH (event, &digest->profile.recording->events) {
		const struct event_digest added = {
			.event = event,
			.is_shown = suits_view(digest, event) &&
				    (!digest->only_event || event == digest->only_event),
			.is_by_period = event_is_weighted_by_period(event, digest->weight),
			.is_by_field = selector_weighs_field(&digest->selector, event),
			.amounts.width = SUM_WIDTH,
			.waits = SINGLE_WAITS_INIT(options->waits ? digest->context->most_rows : 0,
						   options->criteria.min_wait_ns),
		};
		ARRAY_PUSH(&digest->events, added);
		shows_any |= added.is_shown;
	}
	set_up_groups(digest);
	return shows_any;
}

static bool set_up_events(struct digest *digest, struct error *err)
{
	const struct report_options *options = digest->context->options;
	const struct recording *recording = digest->profile.recording;
	if (options->event && !recording_find_event(recording, options->event, &digest->only_event, err))
		return false;
	if (options->by == BY_FIELD) {
		digest->tracepoints = tracepoints_create(recording);
		if (!tracepoints_check_field(digest->tracepoints, recording, options->by_field,
					     "function, line, module, thread, process, comm", err))
			return error_prefix(err, "--by");
	}
	bool shows_any = start_events(digest);
	if (!shows_any && options->waits)
		return fail_misuse(err,
				   "--waits needs off-CPU time, which unspool record takes with --off-cpu");
	if (!shows_any && options->by == BY_FIELD)
		return fail_misuse(err, "--by: %s has no field '%s'", options->event, options->by_field);
	return true;
}

static char *name_with_id(const char *name, uint32_t id)
{
	return id == UINT32_MAX ? xstrdup("[unknown]") : xasprintf("%s %u", name, id);
}

static char *label_of(const struct digest *digest, const struct sample *sample)
{
	const struct report_options *options = digest->context->options;
	if (options->by == BY_FIELD) {
		struct buffer value = { 0 };
		tracepoints_print_field(digest->tracepoints, sample, options->by_field, &value);
		return buffer_text(&value);
	}
	bool is_process = options->by == BY_PROCESS;
	const char *name = is_process ? sample->process_name : sample->thread_name;
	if (options->by == BY_COMM || options->diff.count) // Two runs have only the names in common.
		return xstrdup(name);
	return name_with_id(name, is_process ? sample->pid : sample->tid);
}

static uint64_t since_start(const struct digest *digest, uint64_t time)
{
	return time - MIN(time, digest->profile.first_time);
}

static uint64_t key_of(struct digest *digest, const struct sample *sample)
{
	struct digest_context *context = digest->context;
	if (context->options->interval_ns)
		return since_start(digest, sample->time) / context->options->interval_ns;
	if (rows_are_frames(context->options->by))
		return call_tree_add(&context->tree, TREE_ROOT, &digest->selector.profile->tables,
				     &sample->stack);
	SCOPED_FREE char *label = label_of(digest, sample);
	return call_tree_label(&context->tree, TREE_ROOT, label);
}

static struct wakeup wakeup_of(struct digest *digest, const struct sample *sample)
{
	const struct wait *wait = sample->wait;
	struct intern *strings = &digest->context->tree.strings;
	SCOPED_FREE char *woken = name_with_id(sample->thread_name, sample->tid);
	struct wakeup wakeup = { .woken = intern_text(strings, woken) };
	// A part in which the thread was only runnable may be the first to name the waker.
	if (!wait || !(wait->blocked_ns || (wait->began_earlier && wait->waker_pid != UINT32_MAX)))
		return wakeup;
	const struct waker found = waker_of(&digest->selector.profile->tables, wait);
	uint32_t waker_tid = wait->waker_pid == UINT32_MAX ? UINT32_MAX : wait->waker_tid;
	SCOPED_FREE char *waker =
		found.is_interrupt ? xstrdup("[interrupt]") : name_with_id(wait->waker_name, waker_tid);
	wakeup.waker = intern_text(strings, waker);
	wakeup.function = intern_text(strings, found.function);
	return wakeup;
}

static void add_single_wait(struct digest *digest, struct event_digest *event, const struct sample *sample,
			    uint32_t node)
{
	const struct clock_snapshot *clocks = &digest->profile.clocks;
	uint64_t start = sample_start(sample);
	const struct single_wait wait = { since_start(digest, start),
					  clocks->realtime ? clocks_realtime_at(clocks, start) : 0,
					  sample->period,
					  sample->wait ? sample->wait->blocked_ns : 0,
					  sample->wait ? sample->wait->runnable_ns : 0,
					  node,
					  wakeup_of(digest, sample) };
	single_waits_add(&event->waits, sample, wait);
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

static void add_amount(struct digest *digest, struct event_digest *event, const struct sample *sample)
{
	const struct report_options *options = digest->context->options;
	const struct wait *wait = sample->wait;
	event->blocked_ns += wait ? wait->blocked_ns : 0;
	event->runnable_ns += wait ? wait->runnable_ns : 0;
	uint64_t weight = sample_weight(sample, digest->weight), key = key_of(digest, sample);
	uint64_t *sums = sums_for(&event->amounts, key);
	sums[SUM_COUNT]++;
	sums[SUM_WEIGHT] += weight;
	event->samples++;
	event->weight += weight;
	event->period_sum += sample->period;
	if (options->waits || (wait && wait->blocked_ns) || sample_is_part_of_wait(sample))
		add_single_wait(digest, event, sample, (uint32_t)key);
	if (options->interval_ns && event_spans_time(sample->event) && event->is_by_period)
		spread_over_intervals(event, options->interval_ns, since_start(digest, sample->time), weight);
}

static void add_counters(struct digest *digest, const struct sample *sample)
{
	uint32_t leader = sample->event->leader;
	digest->events.items[leader].counter_samples++;
	uint64_t *sums = sums_for(&digest->events.items[leader].counters, key_of(digest, sample));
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
	struct event_digest *event = &digest->events.items[sample->event->index];
	if (event->is_shown)
		add_amount(digest, event, sample);
	if ((sample->counter_count || event_is_profiled(sample->event)) &&
	    digest->events.items[sample->event->leader].shows_counters)
		add_counters(digest, sample);
}

void digest_add(struct digest *digest, struct item *item)
{
	const struct clock_snapshot *clocks = &digest->profile.clocks;
	if (item->kind == ITEM_SAMPLE) {
		digest->events.items[item->sample.event->index].all_samples++;
		digest->events.items[item->sample.event->index].all_period_sum += item->sample.period;
	}
	if (clocks->realtime && item->time) {
		uint64_t realtime = clocks_realtime_at(clocks, item->time);
		digest->start_realtime = MIN(digest->start_realtime ?: realtime, realtime);
	}
	if (!selector_apply(&digest->selector, item))
		return;
	findings_add(&digest->context->findings, item);
	if (item->kind == ITEM_SAMPLE)
		add_sample(digest, &item->sample);
	else if (item->kind == ITEM_RESTART)
		call_tree_restart(&digest->context->tree);
}

bool digest_is_over_the_cap(const struct digest *digest)
{
	run_stats_post(true);
	return run_stats_own_stage()->head.private_bytes > digest->max_memory_bytes;
}

// The weights are scaled if the event was multiplexed.
static void finish_event(const struct profile *profile, struct event_digest *event)
{
	single_waits_finish(&event->waits);
	event->times = profile->event_totals[event->event->index].times;
	event->period_sum = counter_scale(event->times, event->period_sum);
	event->all_period_sum = counter_scale(event->times, event->all_period_sum);
	if (!event->is_by_period || !counter_is_multiplexed(event->times))
		return;
	event->weight = 0;
	for (size_t row = 0; row < event->amounts.keys.count; row++) {
		uint64_t *weight = &sums_row(&event->amounts, row)[SUM_WEIGHT];
		event->weight += *weight = counter_scale(event->times, *weight);
	}
}

event_digests digest_take_events(struct digest *digest, struct call_tree *tree)
{
	event_digests taken = digest->events;
	ARRAY_EACH (event, &taken)
		finish_event(&digest->profile, event);
	digest->events = (event_digests){ 0 };
	start_events(digest);
	*tree = digest->context->tree;
	call_tree_restart(tree);
	call_tree_init(&digest->context->tree, tree->detail);
	return taken;
}

bool digest_read(struct digest *digest, const struct endpoint *input, struct error *err)
{
	if (!digest_open(digest, input, err))
		return false;
	struct item item;
	for (uint64_t count = 1; !digest->has_hit_the_cap && profile_await(&digest->profile, &item);
	     count++) {
		digest_add(digest, &item);
		if (!selector_check(&digest->selector, err))
			return false;
		if (count % ITEMS_BETWEEN_MEASUREMENTS == 0)
			digest->has_hit_the_cap = digest_is_over_the_cap(digest);
	}
	ARRAY_EACH (event, &digest->events)
		finish_event(&digest->profile, event);
	// What only reading needs makes room for the tables to be printed, or for the next profile.
	digest_add(digest, &(struct item){ ITEM_RESTART });
	digest->context->findings.profile = &digest->profile;
	selector_deinit(&digest->selector);
	tables_deinit(&digest->profile.tables);
	return !stage_interrupted || fail(err, "interrupted");
}

bool digest_open(struct digest *digest, const struct endpoint *input, struct error *err)
{
	struct digest_context *context = digest->context;
	const struct report_options *options = context->options;
	// Two profiles may have been sampled at different rates, so only their periods can be compared.
	digest->weight = options->criteria.weight ?: options->diff.count ? WEIGHT_PERIOD : WEIGHT_DEFAULT;
	if (!profile_open(&digest->profile, input, err) ||
	    !selector_init(&digest->selector, &options->criteria, &digest->profile, err) ||
	    !set_up_events(digest, err))
		return false;
	digest->max_memory_bytes =
		limits_resolve(&context->limits, &digest->profile.recording->limits).max_memory_bytes;
	context->findings.profile = digest->selector.profile;
	return true;
}

void event_digests_deinit(event_digests *events)
{
	ARRAY_EACH (event, events) {
		sums_deinit(&event->amounts);
		sums_deinit(&event->counters);
		single_waits_deinit(&event->waits);
		ARRAY_DEINIT(&event->members);
	}
	ARRAY_DEINIT(events);
}

void digest_deinit(struct digest *digest)
{
	event_digests_deinit(&digest->events);
	tracepoints_destroy(digest->tracepoints);
	selector_deinit(&digest->selector);
	profile_deinit(&digest->profile);
}
