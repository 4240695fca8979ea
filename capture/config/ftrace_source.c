// A linux.ftrace source: each scheduling event that a trace can hold becomes a source without stacks.
#include "capture/config/translation.h"

#include "common/base/text.h"
#include "common/base/units.h"
#include "protos/perfetto_ftrace.pb-c.h"

static bool is_traced(const struct plan *plan, const char *name)
{
	ARRAY_EACH (source, &plan->sources)
		if (source->role == ROLE_SCHED_TRACE && !strcmp(source->members.items[0].name, name))
			return true;
	return false;
}

static void add_event(const struct translation *translation, const Perfetto__FtraceConfig *config,
		      const char *event)
{
	// The name differs from the tracepoint's, which a source with stacks may bear as well.
	SCOPED_FREE char *name = xasprintf("ftrace:%s", event);
	if (is_traced(translation->plan, name))
		return;
	struct data_source source = { .origin = translation_origin(translation, config),
				      .role = ROLE_SCHED_TRACE,
				      .ring_bytes = config->buffer_size_kb
							    ? round_up_to_ring(config->buffer_size_kb * KIB)
							    : 0,
				      .drain_period_ns = config->drain_period_ms * NS_PER_MS,
				      .is_optional = true };
	ARRAY_PUSH(&source.members, { .name = xstrdup(name),
				      .tracepoint = xasprintf("sched:%s", event),
				      .attr.type = PERF_TYPE_TRACEPOINT,
				      .period = 1 });
	ARRAY_PUSH(&translation->plan->sources, source);
	// Some kernels report no tracepoint in certain tasks. The next task's switch-in then fills the gap.
	if (!strcmp(event, "sched_switch"))
		plan_add_switch_records(translation->plan);
}

// `wanted` is an event's name, with or without its group, or "sched/*". Returns whether it named any.
static bool add_events(const struct translation *translation, const Perfetto__FtraceConfig *config,
		       const char *wanted)
{
	bool is_whole_group = !strcmp(wanted, "sched/*"), found = false;
	if (starts_with(wanted, "sched/") || starts_with(wanted, "sched:"))
		wanted += strlen("sched/");
	const ProtobufCMessageDescriptor *known = &perfetto__ftrace_event__descriptor;
	for (const ProtobufCFieldDescriptor *field = known->fields; field < known->fields + known->n_fields;
	     field++) {
		if (field->type == PROTOBUF_C_TYPE_MESSAGE &&
		    (is_whole_group || !strcmp(field->name, wanted))) {
			add_event(translation, config, field->name);
			found = true;
		}
	}
	return found;
}

void translate_ftrace_source(const struct translation *translation, const Perfetto__DataSourceConfig *config)
{
	const Perfetto__FtraceConfig *ftrace = config->ftrace_config;
	if (!ftrace)
		return;
	for (size_t i = 0; i < ftrace->n_ftrace_events; i++)
		if (!add_events(translation, ftrace, ftrace->ftrace_events[i]))
			diagnostics_skip(translation->diagnostics, "ftrace event %s",
					 ftrace->ftrace_events[i]);
	for (size_t i = 0; i < ftrace->n_atrace_categories; i++) {
		if (!strcmp(ftrace->atrace_categories[i], "sched"))
			add_events(translation, ftrace, "sched/*");
		else
			diagnostics_skip(translation->diagnostics, "atrace_categories %s",
					 ftrace->atrace_categories[i]);
	}
}
