#include "capture/perf/declare.h"

static bool is_name_taken(const struct recording *recording, const char *name)
{
	ARRAY_EACH (event, &recording->events)
		if (!strcmp(event->name, name))
			return true;
	return false;
}

static char *distinct_name(const struct recording *recording, const char *wanted)
{
	char *name = xstrdup(wanted);
	for (unsigned number = 2; is_name_taken(recording, name); number++) {
		free(name);
		name = xasprintf("%s#%u", wanted, number);
	}
	return name;
}

static void declare_sampler(struct sampler *sampler, uint32_t number, struct recording *recording)
{
	const struct data_source *source = sampler->source;
	sampler->first_event = (uint32_t)recording->events.count;
	for (size_t i = 0; i < source->members.count; i++) {
		const struct member *member = &source->members.items[i];
		SCOPED_FREE char *name = distinct_name(recording, member->name);
		struct event *event = recording_add_event(recording, &sampler->attrs[i], name);
		event->role = i == 0 ? source->role : member_triggers(member) ? ROLE_SAMPLED : ROLE_COUNTED;
		event->leader = sampler->first_event;
		event->source = number;
		if (source->bpf.most_bytes && event_has_dumps(event)) { // We put the dumps into its samples.
			event->bpf_copy_bytes = source->bpf.most_bytes;
			event->attr.sample_stack_user = MIN(source->bpf.most_bytes, RECORD_MAX_BYTES);
		}
		if (source->role == ROLE_POLLED) { // We make its samples, not the kernel.
			event->attr.sample_type |= PERF_SAMPLE_READ;
			event->attr.read_format = PERF_FORMAT_GROUP | PERF_FORMAT_ID;
		}
		SAMPLER_EACH_GROUP (leader, sampler)
			recording_add_id(recording, sampler->first_event + (uint32_t)i, leader[i].id);
	}
}

// Readers see the switch records as those of the event whose samples they go with.
static void declare_switches(struct sampler *sampler, uint32_t event, struct recording *recording)
{
	sampler->first_event = event;
	recording->events.items[event].attr.context_switch = true;
	ARRAY_EACH (opened, &sampler->events)
		recording_add_id(recording, event, opened->id);
}

static void add_once(owned_text_list *names, const char *name)
{
	ARRAY_EACH (known, names)
		if (!strcmp(*known, name))
			return;
	ARRAY_PUSH(names, xstrdup(name));
}

static bool has_dynamic_type(const struct recording *recording)
{
	ARRAY_EACH (event, &recording->events)
		if (event->attr.type >= PERF_TYPE_MAX)
			return true;
	return false;
}

bool declare_samplers(struct sampler *const *samplers, size_t count, const struct event_catalog *catalog,
		      struct recording *recording, struct error *err)
{
	SCOPED_TEXTS owned_text_list tracepoints = { 0 };
	for (size_t i = 0; i < count; i++) {
		if (samplers[i]->source->records_switches)
			declare_switches(samplers[i], samplers[i - 1]->first_event, recording);
		else
			declare_sampler(samplers[i], (uint32_t)i, recording);
		ARRAY_EACH (member, &samplers[i]->source->members)
			if (member->tracepoint)
				add_once(&tracepoints, member->tracepoint);
	}
	if (has_dynamic_type(recording))
		pmu_describe_all(catalog, &recording->features[FEATURE_PMU_MAPPINGS]);
	return !tracepoints.count ||
	       tracepoints_describe(catalog, &tracepoints, &recording->features[FEATURE_TRACING_DATA], err);
}
