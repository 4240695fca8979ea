#include "capture/drain/sample_filter.h"

void sample_filter_init(struct sample_filter *filter, struct task_tracker *tracker)
{
	const struct session *session = tracker->session;
	*filter = (struct sample_filter){ .tracker = tracker,
					  .scopes = xcalloc(session->samplers.count, sizeof(*filter->scopes)),
					  .source_count = session->samplers.count };
	for (size_t i = 0; i < session->samplers.count; i++)
		filter->scopes[i] = scope_create(&session->samplers.items[i]->source->scope);
	ARRAY_EACH (event, &session->recording.events) {
		if (event->role == ROLE_WAKING) {
			struct tracepoints *formats = tracepoints_create(&session->recording);
			filter->woken_thread = tracepoints_field(formats, event, "pid");
			filter->waking_flags = tracepoints_field(formats, event, "common_flags");
			tracepoints_destroy(formats);
		}
	}
}

void sample_filter_deinit(struct sample_filter *filter)
{
	for (size_t i = 0; i < filter->source_count; i++)
		scope_destroy(filter->scopes[i]);
	free(filter->scopes);
	table_deinit(&filter->named_wakers);
}

static bool is_own(const struct sample_filter *filter, const struct process_image *image)
{
	return image->is_ours && filter->tracker->session->context.target->samples_cpus;
}

static bool is_in_scope(struct sample_filter *filter, uint32_t source, uint32_t pid,
			struct process_image *image)
{
	if (!filter->scopes[source])
		return true;
	// A scope admits only so many additional command lines, and a guessed one must not use up a place.
	const struct scope_rules *rules = &filter->tracker->session->samplers.items[source]->source->scope;
	if (image->is_provisional && image->older && rules->additional_command_lines)
		image = image->older;
	if (image->scope_matches[source] == SCOPE_UNKNOWN) {
		bool is_in = scope_admits(filter->scopes[source], pid, buffer_text(&image->command_line),
					  image->command_line.size);
		image->scope_matches[source] = is_in ? SCOPE_IN : SCOPE_OUT;
	}
	return image->scope_matches[source] == SCOPE_IN;
}

static void name_waker(struct sample_filter *filter, const struct sample *sample)
{
	struct describer *describer = &filter->tracker->describer;
	if (tasks_find(&filter->tracker->tasks, sample->tid) ||
	    table_find(&filter->named_wakers, sample->tid) ||
	    writer_pressure(describer->writer) >= PRESSURE_NO_SAMPLES)
		return;
	table_put(&filter->named_wakers, sample->tid);
	SCOPED_FREE char *name = sample->tid ? proc_read_comm(sample->tid) : xstrdup("swapper");
	if (name)
		describe_thread_name(describer, sample->pid, sample->tid, name, sample->time);
}

// A soft interrupt may well be the task's own doing, as when it sends to a local socket.
static bool is_wake_up_by_target(const struct sample_filter *filter, const struct sample *sample)
{
	enum { IN_HARD_INTERRUPT = 0x08, IN_NMI = 0x40 };
	const struct process_image *image =
		tasks_image_at(&filter->tracker->tasks, sample->pid, sample->time);
	return image && !image->is_ours &&
	       !(tracepoint_number(sample, filter->waking_flags) & (IN_HARD_INTERRUPT | IN_NMI));
}

static bool has_slept(const struct sample_filter *filter, uint32_t tid)
{
	const struct task *task = tasks_find(&filter->tracker->tasks, tid);
	return task && task->has_slept;
}

static void note_sleep(struct sample_filter *filter, const struct sample *sample)
{
	struct task *task = tasks_find(&filter->tracker->tasks, sample->tid);
	if (!task) {
		task = tasks_add(&filter->tracker->tasks, sample->pid, sample->tid);
		task->state = TASK_MAY_HAVE_EXITED; // We missed its fork, and may have missed its exit.
	}
	task->has_slept = true;
}

enum filter_result sample_filter_apply(struct sample_filter *filter, const struct sample *sample)
{
	enum event_role role = sample->event->role;
	if (role == ROLE_SCHED_TRACE)
		return FILTER_KEEP;
	if (role == ROLE_WAKING) {
		if (!has_slept(filter, (uint32_t)tracepoint_number(sample, filter->woken_thread)))
			return FILTER_IRRELEVANT;
		name_waker(filter, sample);
		return is_wake_up_by_target(filter, sample) ? FILTER_KEEP : FILTER_KEEP_WITHOUT_USER_STACK;
	}
	if (filter->tracker->session->context.target->samples_cpus &&
	    !tracker_admit(filter->tracker, sample->pid))
		return FILTER_IRRELEVANT;
	struct process_image *image = tracker_image_at(filter->tracker, sample->pid, sample->time);
	if (is_own(filter, image) || !is_in_scope(filter, sample->event->source, sample->pid, image))
		return FILTER_OUT_OF_SCOPE;
	if (role != ROLE_OFF_CPU)
		return FILTER_KEEP;
	// Neither the idle task nor one that has lost its id in exiting waits for anything.
	if (sample->tid == 0 || sample->tid == UINT32_MAX)
		return FILTER_OUT_OF_SCOPE;
	note_sleep(filter, sample);
	return FILTER_KEEP;
}

bool sample_filter_wants_record(struct sample_filter *filter, const struct sideband *record)
{
	if (record->event && record->event->role == ROLE_SCHED_TRACE)
		return !(record->misc & PERF_RECORD_MISC_SWITCH_OUT);
	const struct process_image *image =
		tasks_image_at(&filter->tracker->tasks, record->pid, record->time);
	return record->pid != 0 && tracker_follows(filter->tracker, record->pid) &&
	       !(image && is_own(filter, image));
}

void sample_filter_forget_wakers(struct sample_filter *filter)
{
	table_deinit(&filter->named_wakers);
}
