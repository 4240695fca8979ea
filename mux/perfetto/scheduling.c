#include "mux/perfetto/scheduling.h"

#include "common/perf/tracepoints.h"

enum {
	CPU_LIMIT = 1024, // An event on a higher CPU would make Perfetto refuse the whole trace.
	MAX_FIELDS = 8,   // Of any message for an event.
	TEXT_BYTES = 512,
};

// How to fill the message for one event.
struct layout {
	const ProtobufCFieldDescriptor *slot; // In FtraceEvent.
	struct tracepoint_field running_tid, flags, fields[MAX_FIELDS];
};

struct scheduling {
	struct trace *trace;
	struct table layouts; // By event.
};

static struct layout *layout_create(struct tracepoints *tracepoints, const struct event *event)
{
	const char *colon = strrchr(event->name, ':');
	struct layout layout = {
		.slot = protobuf_c_message_descriptor_get_field_by_name(&perfetto__ftrace_event__descriptor,
									colon ? colon + 1 : event->name),
		.running_tid = tracepoints_field(tracepoints, event, "common_pid"),
		.flags = tracepoints_field(tracepoints, event, "common_flags"),
	};
	if (!layout.slot || layout.slot->type != PROTOBUF_C_TYPE_MESSAGE || !layout.running_tid.size)
		return NULL;
	const ProtobufCMessageDescriptor *type = layout.slot->descriptor;
	for (unsigned i = 0; i < MIN(type->n_fields, MAX_FIELDS); i++)
		layout.fields[i] = tracepoints_field(tracepoints, event, type->fields[i].name);
	return xmemdup(&layout, sizeof(layout));
}

struct scheduling *scheduling_create(struct trace *trace)
{
	struct scheduling *scheduling = xcalloc(1, sizeof(*scheduling));
	scheduling->trace = trace;
	const struct recording *recording = trace->context->profile->recording;
	struct tracepoints *tracepoints = NULL;
	ARRAY_EACH (event, &recording->events) {
		if (event->role != ROLE_SCHED_TRACE)
			continue;
		if (!tracepoints)
			tracepoints = tracepoints_create(recording);
		table_put(&scheduling->layouts, event->index)->pointer = layout_create(tracepoints, event);
	}
	if (tracepoints)
		tracepoints_destroy(tracepoints);
	return scheduling;
}

void scheduling_destroy(struct scheduling *scheduling)
{
	TABLE_EACH (entry, &scheduling->layouts)
		free(entry->pointer);
	table_deinit(&scheduling->layouts);
	free(scheduling);
}

static void copy_field(const struct sample *sample, struct tracepoint_field from,
		       const ProtobufCFieldDescriptor *to, ProtobufCMessage *message)
{
	void *value = (char *)message + to->offset;
	if (to->type == PROTOBUF_C_TYPE_STRING) {
		char text[TEXT_BYTES];
		tracepoint_text(sample, from, text, sizeof(text));
		*(char **)value = trace_text(text);
		return;
	}
	void *is_set = (char *)message + to->quantifier_offset;
	*(protobuf_c_boolean *)is_set = true;
	if (to->type == PROTOBUF_C_TYPE_INT64)
		*(int64_t *)value = tracepoint_number(sample, from);
	else
		*(int32_t *)value = (int32_t)tracepoint_number(sample, from);
}

static ProtobufCMessage *payload_create(const struct layout *layout, const struct sample *sample)
{
	const ProtobufCMessageDescriptor *type = layout->slot->descriptor;
	ProtobufCMessage *message = xcalloc(1, type->sizeof_message);
	protobuf_c_message_init(type, message);
	for (unsigned i = 0; i < MAX_FIELDS; i++)
		if (layout->fields[i].size)
			copy_field(sample, layout->fields[i], &type->fields[i], message);
	return message;
}

// Without an event, the bundle reports a loss.
static void write_bundle(struct scheduling *scheduling, uint32_t cpu, Perfetto__FtraceEvent *event)
{
	if (cpu >= CPU_LIMIT)
		return;
	Perfetto__FtraceEventBundle bundle = PERFETTO__FTRACE_EVENT_BUNDLE__INIT;
	SET(&bundle, cpu, cpu);
	bundle.event = &event;
	bundle.n_event = event != NULL;
	if (!event)
		SET(&bundle, lost_events, true);
	Perfetto__TracePacket packet = PERFETTO__TRACE_PACKET__INIT;
	packet.ftrace_events = &bundle;
	trace_write(scheduling->trace, SHARED_SEQUENCE, &packet);
}

void scheduling_write_sample(struct scheduling *scheduling, const struct sample *sample)
{
	const struct layout *layout = table_pointer(&scheduling->layouts, sample->event->index);
	if (!layout || !sample->raw_size)
		return;
	Perfetto__FtraceEvent event = PERFETTO__FTRACE_EVENT__INIT;
	SET(&event, timestamp, scheduling->trace->now);
	SET(&event, pid, (uint32_t)tracepoint_number(sample, layout->running_tid));
	SET(&event, common_flags, (uint32_t)tracepoint_number(sample, layout->flags));
	ProtobufCMessage *payload = payload_create(layout, sample);
	memcpy((char *)&event + layout->slot->offset, &payload, sizeof(payload));
	write_bundle(scheduling, sample->cpu, &event);
	protobuf_c_message_free_unpacked(payload, NULL);
}

void scheduling_write_loss(struct scheduling *scheduling, uint32_t cpu)
{
	write_bundle(scheduling, cpu, NULL);
}
