#include "capture/drain/sieve.h"

void sieve_init(struct sieve *sieve, struct tracker *tracker)
{
	const struct session *session = tracker->session;
	*sieve = (struct sieve){ .tracker = tracker,
				 .scopes = xcalloc(session->feeds.count, sizeof(*sieve->scopes)),
				 .source_count = session->feeds.count };
	for (size_t i = 0; i < session->feeds.count; i++)
		sieve->scopes[i] = scope_create(&session->feeds.items[i]->source->scope);
	ARRAY_EACH (event, &session->recording.events) {
		if (event->role == ROLE_WAKING) {
			struct tracepoints *formats = tracepoints_create(&session->recording);
			sieve->woken_thread = tracepoints_field(formats, event, "pid");
			tracepoints_destroy(formats);
		}
	}
}

void sieve_deinit(struct sieve *sieve)
{
	for (size_t i = 0; i < sieve->source_count; i++)
		scope_destroy(sieve->scopes[i]);
	free(sieve->scopes);
	table_deinit(&sieve->named_wakers);
}

static bool is_own(const struct sieve *sieve, const struct image *image)
{
	return image->is_ours && sieve->tracker->session->context.target->is_system_wide;
}

static bool is_in_scope(struct sieve *sieve, uint32_t source, uint32_t pid, struct image *image)
{
	if (!sieve->scopes[source])
		return true;
	// A guess must not use up one of the command lines that the scope lets in.
	const struct scope_rules *rules = &sieve->tracker->session->feeds.items[source]->source->scope;
	if (image->is_provisional && image->older && rules->additional_command_lines)
		image = image->older;
	if (image->verdicts[source] == VERDICT_UNKNOWN) {
		bool is_in = scope_admits(sieve->scopes[source], pid, buffer_text(&image->command_line),
					  image->command_line.size);
		image->verdicts[source] = is_in ? VERDICT_IN : VERDICT_OUT;
	}
	return image->verdicts[source] == VERDICT_IN;
}

static void name_waker(struct sieve *sieve, const struct sample *sample)
{
	struct describer *describer = &sieve->tracker->describer;
	if (tasks_find(&sieve->tracker->tasks, sample->tid) ||
	    table_find(&sieve->named_wakers, sample->tid) ||
	    outlet_pressure(describer->outlet) >= PRESSURE_NO_SAMPLES)
		return;
	table_put(&sieve->named_wakers, sample->tid);
	SCOPED_FREE char *name = sample->tid ? proc_read_comm(sample->tid) : xstrdup("swapper");
	if (name)
		describe_thread_name(describer, sample->pid, sample->tid, name, sample->time);
}

static bool has_slept(const struct sieve *sieve, uint32_t tid)
{
	const struct task *task = tasks_find(&sieve->tracker->tasks, tid);
	return task && task->has_slept;
}

static void note_sleep(struct sieve *sieve, const struct sample *sample)
{
	struct task *task = tasks_find(&sieve->tracker->tasks, sample->tid);
	if (!task) {
		task = tasks_add(&sieve->tracker->tasks, sample->pid, sample->tid);
		task->doubt = 1; // We missed its fork, and may have missed its exit.
	}
	task->has_slept = true;
}

enum sieve_result sieve_sample(struct sieve *sieve, const struct sample *sample)
{
	enum event_role role = sample->event->role;
	if (role == ROLE_SCHED_TRACE)
		return SIEVE_KEEP;
	if (role == ROLE_WAKING) {
		if (!has_slept(sieve, (uint32_t)tracepoint_number(sample, sieve->woken_thread)))
			return SIEVE_IRRELEVANT;
		name_waker(sieve, sample);
		return SIEVE_KEEP;
	}
	struct image *image = tracker_image_at(sieve->tracker, sample->pid, sample->time);
	if (is_own(sieve, image) || !is_in_scope(sieve, sample->event->source, sample->pid, image))
		return SIEVE_FILTERED;
	if (role != ROLE_OFF_CPU)
		return SIEVE_KEEP;
	// Neither the idle task nor one that has lost its id in exiting waits for anything.
	if (sample->tid == 0 || sample->tid == UINT32_MAX)
		return SIEVE_FILTERED;
	note_sleep(sieve, sample);
	return SIEVE_KEEP;
}

bool sieve_wants_companion(struct sieve *sieve, const struct sideband *record)
{
	if (record->event && record->event->role == ROLE_SCHED_TRACE)
		return !(record->misc & PERF_RECORD_MISC_SWITCH_OUT);
	const struct image *image = tasks_image_at(&sieve->tracker->tasks, record->pid, record->time);
	return record->pid != 0 && !(image && is_own(sieve, image));
}

void sieve_forget_wakers(struct sieve *sieve)
{
	table_deinit(&sieve->named_wakers);
}
