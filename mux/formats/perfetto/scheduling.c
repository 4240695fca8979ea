#include "mux/formats/perfetto/scheduling.h"

#include <stdio.h>

#include "common/perf/tracepoints.h"

enum {
	CPU_LIMIT = 1024, // An event on a higher CPU would make Perfetto refuse the whole trace.
	MAX_FIELDS = 8,   // Of any message for an event.
	TEXT_BYTES = 512,
	NAME_BYTES = 48, // A task's 15 bytes, each perhaps replaced by U+FFFD.
	STATE_RUNNING = 0,
	STATE_SLEEPING = 1,
};

// How to fill the message for one event.
struct ftrace_layout {
	const ProtobufCFieldDescriptor *slot; // In FtraceEvent.
	struct tracepoint_field running_tid, fields[MAX_FIELDS];
};

// What the trace says is running on one CPU.
struct occupant {
	bool is_known;
	int32_t tid, priority;
	char name[NAME_BYTES];
	uint64_t latest_switch_in; // Of this task or, if its leaving went unreported, of a later one.
};

struct scheduling {
	struct trace *trace;
	struct table layouts; // By event.
	struct occupant occupants[CPU_LIMIT];
};

static struct ftrace_layout *layout_create(struct tracepoints *tracepoints, const struct event *event)
{
	const char *colon = strrchr(event->name, ':');
	struct ftrace_layout layout = {
		.slot = protobuf_c_message_descriptor_get_field_by_name(&perfetto__ftrace_event__descriptor,
									colon ? colon + 1 : event->name),
		.running_tid = tracepoints_field(tracepoints, event, "common_pid"),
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
	struct scheduling *scheduling = NEW(struct scheduling, trace);
	const struct recording *recording = trace->context->profile->recording;
	struct tracepoints *tracepoints = NULL;
	ARRAY_EACH (event, &recording->events) {
		if (event->role != ROLE_SCHED_TRACE)
			continue;
		if (!tracepoints)
			tracepoints = tracepoints_create(recording);
		table_put(&scheduling->layouts, event->index)->pointer = layout_create(tracepoints, event);
	}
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

static ProtobufCMessage *payload_create(const struct ftrace_layout *layout, const struct sample *sample)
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
	Perfetto__FtraceEventBundle bundle =
		MESSAGE(perfetto__ftrace_event_bundle, WITH(cpu, cpu), .event = &event,
			.n_event = event != NULL, WITH_NONZERO(lost_events, !event));
	trace_write(scheduling->trace, SHARED_SEQUENCE,
		    &MESSAGE(perfetto__trace_packet, .ftrace_events = &bundle));
}

// Writes the switch that must have led from the CPU's occupant to the task that `next` switches out.
static void write_missing_switch(struct scheduling *scheduling, uint32_t cpu,
				 const Perfetto__SchedSwitch *next)
{
	struct occupant *occupant = &scheduling->occupants[cpu];
	Perfetto__SchedSwitch change = PERFETTO__SCHED_SWITCH__INIT;
	change.prev_comm = occupant->name;
	SET(&change, prev_pid, occupant->tid);
	SET(&change, prev_prio, occupant->priority);
	SET(&change, prev_state, occupant->tid ? STATE_SLEEPING : STATE_RUNNING);
	change.next_comm = next->prev_comm;
	SET(&change, next_pid, next->prev_pid);
	SET(&change, next_prio, next->prev_prio);
	Perfetto__FtraceEvent event = PERFETTO__FTRACE_EVENT__INIT;
	uint64_t now = scheduling->trace->now;
	SET(&event, timestamp, occupant->latest_switch_in ? MIN(occupant->latest_switch_in, now) : now);
	SET(&event, pid, (uint32_t)occupant->tid);
	event.sched_switch = &change;
	write_bundle(scheduling, cpu, &event);
}

static void follow_switch(struct scheduling *scheduling, uint32_t cpu, const Perfetto__SchedSwitch *change)
{
	struct occupant *occupant = &scheduling->occupants[cpu];
	if (occupant->is_known && occupant->tid != change->prev_pid)
		write_missing_switch(scheduling, cpu, change);
	*occupant = (struct occupant){ true, change->next_pid, change->next_prio };
	snprintf(occupant->name, sizeof(occupant->name), "%s", change->next_comm ? change->next_comm : "");
}

void scheduling_follow_sideband(struct scheduling *scheduling, const struct sideband *sideband)
{
	if (sideband->type == PERF_RECORD_SWITCH_CPU_WIDE &&
	    !(sideband->misc & PERF_RECORD_MISC_SWITCH_OUT) && sideband->cpu < CPU_LIMIT)
		scheduling->occupants[sideband->cpu].latest_switch_in = scheduling->trace->now;
}

void scheduling_write_sample(struct scheduling *scheduling, const struct sample *sample)
{
	const struct ftrace_layout *layout = table_pointer(&scheduling->layouts, sample->event->index);
	if (!layout || !sample->payload.size || sample->cpu >= CPU_LIMIT)
		return;
	Perfetto__FtraceEvent event = PERFETTO__FTRACE_EVENT__INIT;
	SET(&event, timestamp, scheduling->trace->now);
	SET(&event, pid, (uint32_t)tracepoint_number(sample, layout->running_tid));
	ProtobufCMessage *payload = payload_create(layout, sample);
	memcpy((char *)&event + layout->slot->offset, &payload, sizeof(payload));
	if (event.sched_switch)
		follow_switch(scheduling, sample->cpu, event.sched_switch);
	write_bundle(scheduling, sample->cpu, &event);
	protobuf_c_message_free_unpacked(payload, NULL);
}

void scheduling_write_loss(struct scheduling *scheduling, uint32_t cpu)
{
	if (cpu < CPU_LIMIT)
		write_bundle(scheduling, cpu, NULL);
}
