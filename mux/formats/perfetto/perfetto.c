// A Perfetto trace, written as the items arrive. Its memory is bounded by the stream's tables and live tasks.
#include "mux/formats/perfetto/scheduling.h"
#include "mux/formats/perfetto/sessions.h"
#include "mux/formats/perfetto/tasks.h"

struct perfetto {
	struct trace trace;
	struct task_names tasks;
	struct sessions *sessions;
	struct scheduling *scheduling;
	uint64_t losses_written;
};

static void *perfetto_open(const struct writer_context *context)
{
	struct perfetto *perfetto = xcalloc(1, sizeof(*perfetto));
	trace_init(&perfetto->trace, context);
	perfetto->tasks.trace = &perfetto->trace;
	perfetto->sessions = sessions_create(&perfetto->trace);
	perfetto->scheduling = scheduling_create(&perfetto->trace);
	return perfetto;
}

// The tally decides what is a new loss, so the trace agrees with the summary.
static void write_new_losses(struct perfetto *perfetto, const struct event *event, uint32_t cpu)
{
	uint64_t lost = tally_lost_samples(perfetto->trace.context->tally);
	if (lost <= perfetto->losses_written)
		return;
	sessions_write_loss(perfetto->sessions, event, cpu, lost - perfetto->losses_written);
	perfetto->losses_written = lost;
	if (event && event->role == ROLE_SCHED_TRACE)
		scheduling_write_loss(perfetto->scheduling, cpu);
}

static void write_sample(struct perfetto *perfetto, const struct sample *sample)
{
	if (sample->event->role == ROLE_SCHED_TRACE) {
		tasks_describe(&perfetto->tasks, sample->pid, sample->tid);
		scheduling_write_sample(perfetto->scheduling, sample);
	} else if (sessions_show_event(perfetto->sessions, sample->event)) {
		tasks_describe(&perfetto->tasks, sample->pid, sample->tid);
		sessions_write_sample(perfetto->sessions, sample);
	}
}

static void write_note(struct perfetto *perfetto, const Note *note)
{
	if (note->body_case == UNSPOOL__NOTE__BODY_PROCESS)
		tasks_follow_process(&perfetto->tasks, note->process);
	if (note->body_case != UNSPOOL__NOTE__BODY_COUNTS)
		return;
	const struct recording *recording = perfetto->trace.context->profile->recording;
	const Unspool__Counts *counts = note->counts;
	bool names_event = counts->has_event && counts->event < recording->events.count;
	write_new_losses(perfetto, names_event ? &recording->events.items[counts->event] : NULL,
			 counts->has_cpu ? counts->cpu : UINT32_MAX);
}

static void perfetto_write(void *writer, const struct item *item)
{
	struct perfetto *perfetto = writer;
	trace_advance(&perfetto->trace, item);
	switch (item->kind) {
	case ITEM_SAMPLE:
		write_sample(perfetto, &item->sample);
		break;
	case ITEM_SIDEBAND:
		tasks_follow_sideband(&perfetto->tasks, &item->sideband);
		scheduling_follow_sideband(perfetto->scheduling, &item->sideband);
		write_new_losses(perfetto, item->sideband.event, item->sideband.cpu);
		break;
	case ITEM_NOTE:
		write_note(perfetto, item->note);
		break;
	case ITEM_RESTART:
		sessions_restart(perfetto->sessions);
		break;
	default:
		break;
	}
}

static void perfetto_finish(void *writer, const struct ending *ending)
{
	struct perfetto *perfetto = writer;
	if (ending->outcome == UNSPOOL__END__OUTCOME__MEMORY_CAP)
		sessions_write_guardrail(perfetto->sessions);
}

static void perfetto_destroy(void *writer)
{
	struct perfetto *perfetto = writer;
	scheduling_destroy(perfetto->scheduling);
	sessions_destroy(perfetto->sessions);
	tasks_deinit(&perfetto->tasks);
	trace_deinit(&perfetto->trace);
	free(perfetto);
}

const struct format perfetto_format = {
	.name = "perfetto",
	.extension = ".pftrace",
	.is_binary = true,
	.open = perfetto_open,
	.write = perfetto_write,
	.finish = perfetto_finish,
	.destroy = perfetto_destroy,
};
