#include "capture/perf/hotplug.h"

#include "common/base/cursor.h"
#include "common/stream/warnings.h"

// The time enabled of an event that is attached to a CPU keeps rising, unless that CPU has been offline. With
// a coarse clock two readings in a row can be equal anyway, so the next check has to confirm it.
static bool has_stopped(const struct sampler *sampler, struct open_event *event, bool is_thorough)
{
	uint64_t stopped_at_ns = event->stopped_at_ns;
	event->stopped_at_ns = 0;
	struct reading first, second;
	if (!(is_thorough || stopped_at_ns) || !sampler_read_group(sampler, event, &first))
		return false;
	if (stopped_at_ns)
		return first.enabled_ns + 1 == stopped_at_ns;
	if (sampler_read_group(sampler, event, &second) && first.enabled_ns == second.enabled_ns)
		event->stopped_at_ns = first.enabled_ns + 1;
	return false;
}

// One sampler is enough to ask, since all events of a CPU stop together.
static void list_stopped_cpus(const struct session *session, bool is_thorough, number_list *cpus)
{
	const struct sampler *witness = NULL;
	ARRAY_EACH (sampler, &session->samplers) {
		const struct data_source *source = (*sampler)->source;
		if ((*sampler)->is_on && target_attaches_to_cpus(session->context.target, source) &&
		    (source->role == ROLE_SIDEBAND || source_watches_all_tasks(source)))
			witness = *sampler;
	}
	if (!witness)
		return;
	ARRAY_EACH (event, &witness->events)
		if (has_stopped(witness, event, is_thorough))
			ARRAY_PUSH(cpus, witness->source->cpus.items[event->cpu_index]);
}

// A CPU is listed as online a moment before it takes events. Reading its own file waits for the end of the
// change.
static void await_transition(uint32_t cpu)
{
	SCOPED_FREE char *path = xasprintf("/sys/devices/system/cpu/cpu%u/online", cpu);
	SCOPED_NUMBERS number_list ignored = { 0 };
	number_list_read(path, &ignored);
}

static bool resume_cpu(struct session *session, uint32_t cpu)
{
	await_transition(cpu);
	bool had_gap = false, has_failed = false;
	struct error err;
	ARRAY_EACH (sampler, &session->samplers)
		has_failed |= !sampler_resume_cpu(*sampler, &session->context, cpu, &had_gap, &err);
	if (has_failed)
		warning_raise(WARNING_CPU_LEFT_OUT, "CPU %u came online, but is not recorded in full: %s",
			      cpu, err.message);
	else if (had_gap)
		warning_raise(WARNING_CPU_LEFT_OUT,
			      "CPU %u came online and is recorded, except for a second or so after that",
			      cpu);
	return had_gap;
}

bool hotplug_check(struct session *session, number_list *recorded, bool is_thorough)
{
	number_list online = { 0 };
	SCOPED_NUMBERS number_list stopped = { 0 };
	list_stopped_cpus(session, is_thorough, &stopped);
	cpus_read_online(&online);
	bool has_changed = false;
	ARRAY_EACH (cpu, &online)
		if (!number_list_has(recorded, *cpu) || number_list_has(&stopped, *cpu))
			has_changed |= resume_cpu(session, *cpu);
	number_list_deinit(recorded);
	*recorded = online;
	return has_changed;
}

static void translate(const struct table *declared_ids, uint8_t *field)
{
	const struct table_entry *entry = table_find(declared_ids, load_u64(field));
	if (entry)
		memcpy(field, &entry->number, sizeof(entry->number));
}

// The layout is that of attr_for_member: IDENTIFIER, IP, TID, TIME, CPU, perhaps PERIOD, and perhaps READ.
static void translate_sample(const struct session *session, uint64_t *words)
{
	const struct table *ids = &session->context.declared_ids;
	translate(ids, (uint8_t *)words);
	const struct perf_event_attr *attr = &recording_event_by_id(&session->recording, words[0])->attr;
	if (!(attr->sample_type & PERF_SAMPLE_READ))
		return;
	words += attr->sample_type & PERF_SAMPLE_PERIOD ? 6 : 5;
	uint64_t count = *words++;
	words += attr->read_format & PERF_FORMAT_TOTAL_TIME_ENABLED ? 2 : 0;
	for (; count--; words += attr->read_format & READ_FORMAT_LOST ? 3 : 2)
		translate(ids, (uint8_t *)&words[1]);
}

struct record hotplug_translate_ids(const struct session *session, struct record record,
				    struct buffer *scratch)
{
	const struct table *ids = &session->context.declared_ids;
	bool is_sample = record.type == PERF_RECORD_SAMPLE;
	size_t identifier = is_sample ? RECORD_HEADER_BYTES : record.size - sizeof(uint64_t);
	if (!ids->count || !table_find(ids, load_u64(record.bytes + identifier)))
		return record;
	scratch->size = 0;
	buffer_append(scratch, record.bytes, record.size);
	uint8_t *fields = scratch->bytes + RECORD_HEADER_BYTES;
	if (is_sample)
		translate_sample(session, (uint64_t *)fields);
	else
		translate(ids, scratch->bytes + identifier);
	if (record.type == PERF_RECORD_LOST)
		translate(ids, fields);
	else if (record.type == PERF_RECORD_THROTTLE || record.type == PERF_RECORD_UNTHROTTLE)
		translate(ids, fields + sizeof(uint64_t)); // After the time.
	return record_view(scratch->bytes, record.size);
}
