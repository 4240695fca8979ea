// The events of a linux.perf source: its timebase and its followers.
#include "capture/config/translation.h"

#include <inttypes.h>

#include "capture/events/breakpoint.h"
#include "capture/events/catalog.h"
#include "capture/probes/spelling.h"
#include "common/base/text.h"
#include "common/base/units.h"

enum { MAX_FOLLOWERS = 63 };

#define COUNTER(name) [PERFETTO__COUNTER__##name]

static const char *const counter_names[] = {
	COUNTER(SW_CPU_CLOCK) = "cpu-clock",
	COUNTER(SW_PAGE_FAULTS) = "page-faults",
	COUNTER(SW_TASK_CLOCK) = "task-clock",
	COUNTER(SW_CONTEXT_SWITCHES) = "context-switches",
	COUNTER(SW_CPU_MIGRATIONS) = "cpu-migrations",
	COUNTER(SW_PAGE_FAULTS_MIN) = "minor-faults",
	COUNTER(SW_PAGE_FAULTS_MAJ) = "major-faults",
	COUNTER(SW_ALIGNMENT_FAULTS) = "alignment-faults",
	COUNTER(SW_EMULATION_FAULTS) = "emulation-faults",
	COUNTER(SW_DUMMY) = "dummy",
	COUNTER(HW_CPU_CYCLES) = "cpu-cycles",
	COUNTER(HW_INSTRUCTIONS) = "instructions",
	COUNTER(HW_CACHE_REFERENCES) = "cache-references",
	COUNTER(HW_CACHE_MISSES) = "cache-misses",
	COUNTER(HW_BRANCH_INSTRUCTIONS) = "branch-instructions",
	COUNTER(HW_BRANCH_MISSES) = "branch-misses",
	COUNTER(HW_BUS_CYCLES) = "bus-cycles",
	COUNTER(HW_STALLED_CYCLES_FRONTEND) = "stalled-cycles-frontend",
	COUNTER(HW_STALLED_CYCLES_BACKEND) = "stalled-cycles-backend",
	COUNTER(HW_REF_CPU_CYCLES) = "ref-cycles",
};

// What a timebase and a follower have in common.
struct description {
	const void *message;
	bool is_follower;
	const Perfetto__Counter *counter;
	const Perfetto__Tracepoint *tracepoint;
	const Perfetto__RawEvent *raw_event;
	const char *name;
	const Perfetto__EventModifier *modifiers;
	size_t modifier_count;
	uint64_t period, frequency;
};

#define DESCRIBE(event, follower)                                                                          \
	((struct description){ event, follower, (event)->has_counter ? &(event)->counter : NULL,           \
			       (event)->tracepoint, (event)->raw_event, (event)->name, (event)->modifiers, \
			       (event)->n_modifiers, (event)->period, (event)->frequency })

static bool select_counter(Perfetto__Counter counter, struct member *member, struct error *err)
{
	if (!counter_names[counter])
		return fail_misuse(err, "UNKNOWN_COUNTER is not an event");
	member->name = xstrdup(counter_names[counter]);
	return generic_event_find(member->name, &member->attr);
}

static bool select_tracepoint(const Perfetto__Tracepoint *tracepoint, struct member *member,
			      struct error *err)
{
	const char *name = tracepoint->name ? tracepoint->name : "";
	if (breakpoint_length(name)) {
		member->name = xstrdup(name);
		return breakpoint_parse(name, &member->attr, err);
	}
	bool is_probe = probe_length(name);
	const char *separator = strchr(name, !is_probe && strchr(name, '/') ? '/' : ':');
	if (!separator || separator == name || !separator[1] || (!is_probe && strchr(separator + 1, '/')))
		return fail_misuse(err, "the tracepoint name \"%s\" is not of the form \"group/event\"",
				   name);
	member->attr.type = PERF_TYPE_TRACEPOINT;
	member->tracepoint = xasprintf("%.*s:%s", (int)(separator - name), name, separator + 1);
	member->name = xstrdup(member->tracepoint);
	if (tracepoint->filter && *tracepoint->filter)
		member->filter = xstrdup(tracepoint->filter);
	return true;
}

static bool select_raw_event(const Perfetto__RawEvent *raw, struct member *member, struct error *err)
{
	const char *pmu = raw->pmu_name && *raw->pmu_name ? raw->pmu_name : NULL;
	if (!pmu == !raw->has_type)
		return fail_misuse(err, "a raw_event needs either type or pmu_name, and not both");
	if (pmu && (strchr(pmu, '/') || starts_with(pmu, "..")))
		return fail_misuse(err, "\"%s\" is not the name of a PMU", pmu);
	member->pmu = pmu ? xstrdup(pmu) : NULL;
	member->attr.type = pmu ? TYPE_OF_NAMED_PMU : raw->type;
	member->attr.config = raw->config;
	member->attr.config1 = raw->config1;
	member->attr.config2 = raw->config2;
	SCOPED_FREE char *type = pmu ? xstrdup(pmu) : xasprintf("0x%x", raw->type);
	member->name = xasprintf("raw.%s.0x%" PRIx64 ".0x%" PRIx64 ".0x%" PRIx64, type, raw->config,
				 raw->config1, raw->config2);
	return true;
}

static bool select_event(const struct description *event, struct member *member, struct error *err)
{
	if (event->counter)
		return select_counter(*event->counter, member, err);
	if (event->tracepoint)
		return select_tracepoint(event->tracepoint, member, err);
	if (event->raw_event)
		return select_raw_event(event->raw_event, member, err);
	if (event->is_follower)
		return select_counter(PERFETTO__COUNTER__SW_CPU_CLOCK, member, err);
	member->is_default = true;
	return true;
}

static void apply_modifiers(const struct description *event, struct member *member)
{
	bool user = false, kernel = false, hypervisor = false;
	for (size_t i = 0; i < event->modifier_count; i++) {
		user |= event->modifiers[i] == PERFETTO__EVENT_MODIFIER__EVENT_MODIFIER_COUNT_USERSPACE;
		kernel |= event->modifiers[i] == PERFETTO__EVENT_MODIFIER__EVENT_MODIFIER_COUNT_KERNEL;
		hypervisor |=
			event->modifiers[i] == PERFETTO__EVENT_MODIFIER__EVENT_MODIFIER_COUNT_HYPERVISOR;
	}
	if (!user && !kernel && !hypervisor)
		return;
	member->attr.exclude_user = !user;
	member->attr.exclude_kernel = !kernel;
	member->attr.exclude_hv = !hypervisor;
	SCOPED_FREE char *plain = member->name;
	if (plain)
		member->name = name_with_modes(plain, &member->attr);
}

// Perfetto takes the first of several events or rates without a word.
static void warn_of_hidden_fields(const struct translation *translation, const struct description *event)
{
	SCOPED_FREE char *origin = translation_origin(translation, event->message);
	const char *holder = event->is_follower ? "follower" : "timebase";
	if (event->period && event->frequency)
		diagnostics_warn(translation->diagnostics,
				 "%s: in this %s the period hides the frequency; keep one", origin, holder);
	if (!!event->counter + !!event->tracepoint + !!event->raw_event < 2)
		return;
	bool only_counts = event->is_follower && !event->period && !event->frequency;
	diagnostics_warn(
		translation->diagnostics, "%s: in this %s the %s hides the %s; keep one%s", origin, holder,
		event->counter ? "counter" : "tracepoint",
		event->counter && event->tracepoint ? "tracepoint" : "raw_event",
		only_counts ? ". A follower only counts: for stacks at this event, give it a data source of "
			      "its own, or a period"
			    : "");
}

static bool add_member(const struct translation *translation, struct description event,
		       struct data_source *source, struct error *err)
{
	ARRAY_PUSH(&source->members,
		   { .period = event.period, .frequency = event.period ? 0 : event.frequency });
	struct member *member = &source->members.items[source->members.count - 1];
	if (!select_event(&event, member, err))
		return false;
	apply_modifiers(&event, member);
	if (event.name && *event.name) {
		free(member->name);
		member->name = xstrdup(event.name);
	}
	warn_of_hidden_fields(translation, &event);
	return true;
}

static bool add_timebase(const struct translation *translation, const Perfetto__PerfEventConfig *config,
			 struct data_source *source, struct error *err)
{
	static const Perfetto__Timebase unset = PERFETTO__TIMEBASE__INIT;
	const Perfetto__Timebase *timebase = config->timebase ? config->timebase : &unset;
	struct description event = DESCRIBE(timebase, false);
	if (timebase->poll_period_ms) {
		SCOPED_FREE char *origin = translation_origin(translation, timebase);
		if (event.period || event.frequency)
			diagnostics_warn(translation->diagnostics,
					 "%s: in this timebase poll_period_ms hides the %s; keep one", origin,
					 event.period ? "period" : "frequency");
		event.period = event.frequency = 0;
		source->role = ROLE_POLLED;
		source->poll_period_ns = timebase->poll_period_ms * NS_PER_MS;
	} else if (!event.period && !event.frequency) {
		event.frequency = config->sampling_frequency;
	}
	return add_member(translation, event, source, err);
}

bool translate_group(const struct translation *translation, const Perfetto__PerfEventConfig *config,
		     struct data_source *source, struct error *err)
{
	if (config->n_followers > MAX_FOLLOWERS)
		return fail_misuse(err, "it has more than %d followers", MAX_FOLLOWERS);
	if (!add_timebase(translation, config, source, err))
		return false;
	for (size_t i = 0; i < config->n_followers; i++) {
		struct description follower = DESCRIBE(config->followers[i], true);
		if (source->role == ROLE_POLLED && (follower.period || follower.frequency))
			return fail_misuse(
				err, "with poll_period_ms, a follower cannot have a period or frequency");
		if (!add_member(translation, follower, source, err))
			return false;
	}
	return true;
}
