#include "mux/formats/perfetto/sessions.h"

#include "mux/formats/perfetto/interning.h"
#include "mux/formats/totals.h"

// Waits have the two parts of their time as followers.
enum { WAIT_BLOCKED = 1, WAIT_RUNNABLE, WAIT_COLUMNS };

// One for each event of the recording.
struct perf_session {
	struct packet_sequence sequence;
	bool is_open;      // The defaults have been written since the last restart.
	char *name;        // Unlike that of any other event, since Perfetto keys tracks on it.
	uint32_t position; // In its group.
	uint32_t members;  // For a leader: the size of its group.
};

struct sessions {
	struct trace *trace;
	const struct recording *recording;
	struct perf_session *by_event;
	struct table sums[WAIT_COLUMNS]; // By event and CPU, for the totals that samples do not carry.
	ARRAY(uint64_t) counts;          // The current sample's: the timebase, then the followers.
};

struct sessions *sessions_create(struct trace *trace)
{
	struct sessions *sessions = NEW(struct sessions, trace, trace->context->profile->recording);
	sessions->by_event = xcalloc(sessions->recording->events.count, sizeof(struct perf_session));
	SCOPED(intern_deinit) struct intern names = { 0 };
	SCOPED(table_deinit) struct table uses = { 0 };
	ARRAY_EACH (event, &sessions->recording->events) {
		struct perf_session *session = &sessions->by_event[event->index];
		SCOPED_FREE char *name = trace_text(event->name);
		unsigned use = (unsigned)++table_put(&uses, intern_text(&names, name))->number;
		session->name = use > 1 ? xasprintf("%s#%u", name, use) : xstrdup(name);
		session->sequence.id = FIRST_SESSION_SEQUENCE + event->index;
		session->position = sessions->by_event[event->leader].members++;
	}
	return sessions;
}

void sessions_restart(struct sessions *sessions)
{
	for (size_t i = 0; i < sessions->recording->events.count; i++) {
		sessions->by_event[i].is_open = false;
		packet_sequence_clear(&sessions->by_event[i].sequence);
	}
}

void sessions_destroy(struct sessions *sessions)
{
	for (size_t i = 0; i < sessions->recording->events.count; i++) {
		free(sessions->by_event[i].name);
		packet_sequence_clear(&sessions->by_event[i].sequence);
	}
	for (size_t i = 0; i < COUNT_OF(sessions->sums); i++)
		table_deinit(&sessions->sums[i]);
	ARRAY_DEINIT(&sessions->counts);
	free(sessions->by_event);
	free(sessions);
}

bool sessions_show_event(const struct sessions *sessions, const struct event *event)
{
	const struct writer_context *context = sessions->trace->context;
	return writer_shows_event(context, event) || (event->role == ROLE_POLLED && !context->only_event);
}

static bool reads_group(const struct event *event)
{
	return !event_spans_time(event) && event->attr.sample_type & PERF_SAMPLE_READ &&
	       event->attr.read_format & PERF_FORMAT_GROUP;
}

static size_t column_count(const struct sessions *sessions, const struct event *event)
{
	if (event_spans_time(event))
		return WAIT_COLUMNS;
	return reads_group(event) ? sessions->by_event[event->leader].members : 1;
}

// Finds where a member's count goes in the samples of `event`: that event first, then the others in order.
static bool find_column(const struct sessions *sessions, const struct event *event,
			const struct event *member, size_t *column)
{
	if (member != event && (!member || !reads_group(event) || member->leader != event->leader))
		return false;
	uint32_t position = sessions->by_event[member->index].position;
	*column = member == event ? 0 : position + (position < sessions->by_event[event->index].position);
	return true;
}

static void write_defaults(struct sessions *sessions, const struct event *event)
{
	struct perf_session *session = &sessions->by_event[event->index];
	Perfetto__Timebase timebase = MESSAGE(perfetto__timebase, .name = session->name);
	if (event->role == ROLE_SAMPLED && event->attr.freq)
		SET(&timebase, frequency, event->attr.sample_freq);
	else if (event->role == ROLE_SAMPLED)
		SET(&timebase, period, event->attr.sample_period);

	size_t columns = column_count(sessions, event), column;
	SCOPED_FREE Perfetto__FollowerEvent *followers = xcalloc(columns, sizeof(*followers));
	SCOPED_FREE Perfetto__FollowerEvent **list = xcalloc(columns, sizeof(*list));
	for (size_t i = 0; i < columns; i++)
		perfetto__follower_event__init(list[i] = &followers[i]);
	ARRAY_EACH (member, &sessions->recording->events)
		if (find_column(sessions, event, member, &column))
			followers[column].name = sessions->by_event[member->index].name;
	if (event_spans_time(event)) {
		followers[WAIT_BLOCKED].name = "blocked";
		followers[WAIT_RUNNABLE].name = "runnable";
	}

	Perfetto__PerfSampleDefaults sample_defaults =
		MESSAGE(perfetto__perf_sample_defaults, .timebase = &timebase, .followers = list + 1,
			.n_followers = columns - 1);
	Perfetto__TracePacketDefaults defaults =
		MESSAGE(perfetto__trace_packet_defaults, .perf_sample_defaults = &sample_defaults);
	Perfetto__TracePacket packet = MESSAGE(perfetto__trace_packet, .trace_packet_defaults = &defaults,
					       WITH(sequence_flags, SEQUENCE_STATE_CLEARED));
	trace_write(sessions->trace, session->sequence.id, &packet);
}

static struct packet_sequence *open_session(struct sessions *sessions, const struct event *event)
{
	struct perf_session *session = &sessions->by_event[event->index];
	if (!session->is_open)
		write_defaults(sessions, event);
	session->is_open = true;
	return &session->sequence;
}

static void write_message(struct sessions *sessions, const struct event *event, Perfetto__PerfSample *message)
{
	Perfetto__TracePacket packet = MESSAGE(perfetto__trace_packet, .perf_sample = message,
					       WITH(sequence_flags, SEQUENCE_NEEDS_STATE));
	trace_write(sessions->trace, open_session(sessions, event)->id, &packet);
}

static void set_counts(struct sessions *sessions, const struct sample *sample, Perfetto__PerfSample *out)
{
	size_t columns = column_count(sessions, sample->event), column;
	ARRAY_RESERVE(&sessions->counts, columns);
	uint64_t *counts = memset(sessions->counts.items, 0, columns * sizeof(*counts));
	uint64_t place = key_pair(sample->event->index, sample->cpu);
	const uint64_t parts[WAIT_COLUMNS] = { sample->period, sample->wait ? sample->wait->blocked_ns : 0,
					       sample->wait ? sample->wait->runnable_ns : 0 };
	bool is_wait = event_spans_time(sample->event);
	for (size_t i = 0; i < (is_wait ? WAIT_COLUMNS : 1); i++)
		counts[i] = table_put(&sessions->sums[i], place)->number += parts[i];
	for (size_t i = 0; !is_wait && i < sample->counter_count; i++)
		if (find_column(sessions, sample->event, sample->counters[i].event, &column))
			counts[column] = sample->counters[i].total;
	SET(out, timebase_count, counts[0]);
	out->follower_counts = counts + 1;
	out->n_follower_counts = columns - 1;
}

// The nearest of Perfetto's reasons. The stack's outermost frame names the exact one.
static Perfetto__UnwindError unwind_error_of(enum stack_end end)
{
	switch (end) {
	case END_DUMP_EXHAUSTED:
	case END_SHED:
		return PERFETTO__UNWIND_ERROR__MEMORY_INVALID;
	case END_NO_UNWIND_INFO:
		return PERFETTO__UNWIND_ERROR__UNWIND_INFO;
	case END_NO_MODULE:
		return PERFETTO__UNWIND_ERROR__INVALID_MAP;
	case END_BAD_FRAME:
		return PERFETTO__UNWIND_ERROR__REPEATED_FRAME;
	case END_DEPTH_LIMIT:
		return PERFETTO__UNWIND_ERROR__MAX_FRAMES_EXCEEDED;
	default:
		return PERFETTO__UNWIND_ERROR__UNKNOWN;
	}
}

void sessions_write_sample(struct sessions *sessions, const struct sample *sample)
{
	struct packet_sequence *sequence = open_session(sessions, sample->event);
	Perfetto__PerfSample message = PERFETTO__PERF_SAMPLE__INIT;
	if (sample->cpu != UINT32_MAX)
		SET(&message, cpu, sample->cpu);
	if (sample->pid != UINT32_MAX) {
		SET(&message, pid, sample->pid);
		SET(&message, tid, sample->tid != UINT32_MAX ? sample->tid : sample->pid);
		SET(&message, cpu_mode, sample->opaque.misc & PERF_RECORD_MISC_CPUMODE_MASK);
	}
	SET(&message, callstack_iid, intern_callstack(sessions->trace, sequence, &sample->stack));
	if (stack_end_is_incomplete(sample->stack.end))
		SET(&message, unwind_error, unwind_error_of(sample->stack.end));
	set_counts(sessions, sample, &message);
	write_message(sessions, sample->event, &message);
}

// What concerns the whole recording still has to be told in some session. NULL if there are no events.
static const struct event *main_event(const struct sessions *sessions)
{
	ARRAY_EACH (event, &sessions->recording->events)
		if (sessions_show_event(sessions, event))
			return event;
	return sessions->recording->events.count ? sessions->recording->events.items : NULL;
}

void sessions_write_loss(struct sessions *sessions, const struct event *event, uint32_t cpu, uint64_t count)
{
	Perfetto__PerfSample message = MESSAGE(perfetto__perf_sample, WITH(cpu, cpu == UINT32_MAX ? 0 : cpu),
					       WITH(kernel_records_lost, count));
	if (!event || !sessions_show_event(sessions, event))
		event = main_event(sessions);
	if (event)
		write_message(sessions, event, &message);
}

void sessions_write_guardrail(struct sessions *sessions)
{
	Perfetto__ProducerEvent stop = PERFETTO__PRODUCER_EVENT__INIT;
	SET(&stop, source_stop_reason, PERFETTO__STOP_REASON__GUARDRAIL);
	const struct event *event = main_event(sessions);
	if (event)
		write_message(sessions, event, &MESSAGE(perfetto__perf_sample, .producer_event = &stop));
}
