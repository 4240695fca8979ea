// A thread's stack at switch-out is kept until it runs again, and written then with the time between as its
// period, so that order holds however long it sleeps. A wake-up in between splits that time into blocked
// and runnable, and names the waker.
#include <stdio.h>

#include "common/base/error.h"
#include "common/base/units.h"
#include "common/perf/note.h"
#include "common/perf/tracepoints.h"
#include "common/process/spaces.h"
#include "unwind/filters/filter.h"

struct sleeper {
	struct buffer sample;
	uint64_t since;          // When it left the CPU, or when its interval was last cut.
	uint64_t runnable_since; // 0 while it is blocked.
	struct off_cpu waker;    // Only the fields that name the waker.
	struct buffer waker_chain;
};

struct off_cpu_filter {
	struct filter filter;
	const struct recording *recording;
	struct tracepoint_field woken_tid;
	struct spaces *names;
	struct table sleepers; // By tid.
	// A thread that has exited leaves the CPU for good. Tids move from the first table to the second
	// and out again, a second at a time.
	struct table exited[2];
	uint64_t exited_since;
	uint64_t now;
	uint64_t filtered;
	struct buffer encoded;
};

static void write_interval(struct off_cpu_filter *self, const struct sleeper *sleeper, uint64_t until,
			   uint64_t time)
{
	const struct record record = record_view(sleeper->sample.bytes, sleeper->sample.size);
	struct sample sample;
	struct error unused;
	sample_parse(self->recording, &record, &sample, &unused); // It parsed when it was kept.
	until = MAX(until, sleeper->since);
	uint64_t woken =
		sleeper->runnable_since ? MIN(MAX(sleeper->runnable_since, sleeper->since), until) : until;
	sample.time = time;
	sample.period = until - sleeper->since;
	sample.has_tail = true;
	sample.tail.flags |= TAIL_OFF_CPU;
	sample.off_cpu = sleeper->waker;
	sample.off_cpu.blocked_ns = woken - sleeper->since;
	sample.off_cpu.runnable_ns = until - woken;
	sample.waker_chain =
		(struct chain){ sleeper->waker_chain.bytes, sleeper->waker_chain.size / sizeof(uint64_t) };
	sample.off_cpu.waker_depth = (uint32_t)sample.waker_chain.depth;
	self->encoded.size = 0;
	sample_encode(&sample, sample.event->attr.sample_type, &self->encoded);
	filter_pass_buffer(&self->filter, &self->encoded, time);
}

static void sleeper_destroy(struct sleeper *sleeper)
{
	buffer_deinit(&sleeper->sample);
	buffer_deinit(&sleeper->waker_chain);
	free(sleeper);
}

// If the switch-in was lost, only the time up to the wake-up is known to have been off the CPU.
static void end_sleep(struct off_cpu_filter *self, uint32_t tid, bool saw_switch_in)
{
	struct sleeper *sleeper = table_pointer(&self->sleepers, tid);
	if (!sleeper)
		return;
	write_interval(self, sleeper, saw_switch_in ? self->now : sleeper->runnable_since, self->now);
	sleeper_destroy(sleeper);
	table_remove(&self->sleepers, tid);
}

static void begin_sleep(struct off_cpu_filter *self, const struct sample *sample)
{
	bool is_idle_or_gone = !sample->tid || sample->tid == UINT32_MAX ||
			       table_find(&self->exited[0], sample->tid) ||
			       table_find(&self->exited[1], sample->tid);
	if (is_idle_or_gone) {
		self->filtered++;
		return;
	}
	end_sleep(self, sample->tid, false);
	struct sleeper *sleeper = xcalloc(1, sizeof(*sleeper));
	buffer_append(&sleeper->sample, sample->record.bytes, sample->record.size);
	sleeper->since = sample->time;
	sleeper->waker.waker_pid = sleeper->waker.waker_tid = UINT32_MAX;
	table_put(&self->sleepers, sample->tid)->pointer = sleeper;
}

static void note_waking(struct off_cpu_filter *self, const struct sample *waking)
{
	struct sleeper *sleeper =
		table_pointer(&self->sleepers, (uint32_t)tracepoint_number(waking, self->woken_tid));
	if (!sleeper || sleeper->runnable_since)
		return;
	sleeper->runnable_since = waking->time;
	sleeper->waker.waker_pid = waking->pid;
	sleeper->waker.waker_tid = waking->tid;
	const char *name = waking->tid ? spaces_thread_name(self->names, waking->tid) : "swapper";
	if (name)
		snprintf(sleeper->waker.waker_name, sizeof(sleeper->waker.waker_name), "%s", name);
	else
		snprintf(sleeper->waker.waker_name, sizeof(sleeper->waker.waker_name), ":%d",
			 (int)waking->tid);
	buffer_append(&sleeper->waker_chain, waking->chain.entries, waking->chain.depth * sizeof(uint64_t));
}

static void note_switch(struct off_cpu_filter *self, const struct sideband *change)
{
	struct sleeper *sleeper = table_pointer(&self->sleepers, change->tid);
	if (!(change->misc & PERF_RECORD_MISC_SWITCH_OUT))
		end_sleep(self, change->tid, true);
	else if (sleeper && change->misc & PERF_RECORD_MISC_SWITCH_OUT_PREEMPT)
		sleeper->runnable_since = sleeper->since;
}

static void note_task(struct off_cpu_filter *self, const struct sideband *task)
{
	spaces_apply(self->names, task, 0);
	// A thread that execs takes over the id of the main one, which has exited.
	if (task->type == PERF_RECORD_FORK || (task->type == PERF_RECORD_COMM && task->comm.is_exec)) {
		table_remove(&self->exited[0], task->tid);
		table_remove(&self->exited[1], task->tid);
	} else if (task->type == PERF_RECORD_EXIT) {
		end_sleep(self, task->tid, false);
		if (self->now - self->exited_since > NS_PER_SECOND) {
			table_deinit(&self->exited[1]);
			self->exited[1] = self->exited[0];
			self->exited[0] = (struct table){ 0 };
			self->exited_since = self->now;
		}
		table_put(&self->exited[0], task->tid);
	}
}

// Writes the part of every open interval that lies before `until`, and the count of unusable samples.
static void cut_all(struct off_cpu_filter *self, uint64_t until, uint64_t time)
{
	TABLE_EACH (entry, &self->sleepers) {
		struct sleeper *sleeper = entry->pointer;
		write_interval(self, sleeper, until, time);
		sleeper->since = until;
	}
	if (!self->filtered)
		return;
	Unspool__Counts counts = UNSPOOL__COUNTS__INIT;
	counts.has_filtered = true;
	counts.filtered = self->filtered;
	self->filtered = self->encoded.size = 0;
	note_encode_counts(self->recording, &counts, &self->encoded);
	filter_pass_buffer(&self->filter, &self->encoded, 0);
}

// Returns whether the record is used up.
static bool consume(struct off_cpu_filter *self, const struct record *record)
{
	struct error unused;
	struct sample sample;
	struct sideband sideband;
	switch (record->type) {
	case PERF_RECORD_SAMPLE:
		if (!sample_parse(self->recording, record, &sample, &unused))
			return false;
		if (sample.event->role == ROLE_OFF_CPU)
			begin_sleep(self, &sample);
		else if (sample.event->role == ROLE_WAKING)
			note_waking(self, &sample);
		return sample.event->role == ROLE_OFF_CPU || sample.event->role == ROLE_WAKING;
	case PERF_RECORD_SWITCH:
	case PERF_RECORD_SWITCH_CPU_WIDE:
		if (!sideband_parse(self->recording, record, &sideband, &unused))
			return true;
		if (sideband.event && sideband.event->role == ROLE_SCHED_TRACE)
			return false;
		note_switch(self, &sideband);
		return true;
	case PERF_RECORD_COMM:
	case PERF_RECORD_FORK:
	case PERF_RECORD_EXIT:
		if (sideband_parse(self->recording, record, &sideband, &unused))
			note_task(self, &sideband);
		return false;
	default:
		return false;
	}
}

static void off_cpu_write(struct filter *filter, const struct record *record, uint64_t time)
{
	struct off_cpu_filter *self = (struct off_cpu_filter *)filter;
	self->now = MAX(self->now, time);
	SCOPED_NOTE Note *note = record_is_note(record) ? note_parse(record) : NULL;
	if (note && note->body_case == UNSPOOL__NOTE__BODY_BOUNDARY)
		cut_all(self, time, time - 1);
	if (!consume(self, record))
		filter_pass(filter, record, time);
}

static void off_cpu_finish(struct filter *filter)
{
	struct off_cpu_filter *self = (struct off_cpu_filter *)filter;
	cut_all(self, self->now, self->now);
	TABLE_EACH (entry, &self->sleepers)
		sleeper_destroy(entry->pointer);
	table_deinit(&self->sleepers);
	table_deinit(&self->exited[0]);
	table_deinit(&self->exited[1]);
	spaces_destroy(self->names);
	buffer_deinit(&self->encoded);
	free(self);
}

static const struct event *event_with_role(const struct recording *recording, enum event_role role)
{
	ARRAY_EACH (event, &recording->events)
		if (event->role == role)
			return event;
	return NULL;
}

struct filter *off_cpu_filter_create(const struct recording *recording, struct filter *next)
{
	if (!event_with_role(recording, ROLE_OFF_CPU))
		return next;
	struct off_cpu_filter *self = xcalloc(1, sizeof(*self));
	*self = (struct off_cpu_filter){ { off_cpu_write, off_cpu_finish, next },
					 recording,
					 .names = spaces_create() };
	const struct event *waking = event_with_role(recording, ROLE_WAKING);
	if (waking) {
		struct tracepoints *tracepoints = tracepoints_create(recording);
		self->woken_tid = tracepoints_field(tracepoints, waking, "pid");
		tracepoints_destroy(tracepoints);
	}
	return &self->filter;
}
