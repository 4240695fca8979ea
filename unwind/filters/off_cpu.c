// A thread's stack at switch-out is kept until it runs again, and written then with the time between as its
// period, so that order holds however long it sleeps. A wake-up in between splits that time into blocked
// and runnable, and names the waker.
#include <stdio.h>
#include <sys/queue.h>

#include "common/base/units.h"
#include "common/perf/tracepoints.h"
#include "unwind/filters/filter.h"

struct sleeper {
	struct item item; // The sample at switch-out, whose wait is filled in as more is known.
	struct arena arena;
	uint64_t since;          // When it left the CPU, or when its interval was last cut.
	uint64_t runnable_since; // 0 while it is blocked.
	LIST_ENTRY(sleeper) among_woken;
};

struct off_cpu_filter {
	struct filter filter;
	const struct recording *recording;
	struct tracepoint_field woken_tid;
	struct table sleepers;      // By tid.
	LIST_HEAD(, sleeper) woken; // Those that have a waker.
	// A thread that has exited leaves the CPU for good. Tids move from the first table to the second
	// and out again, a second at a time.
	struct table exited[2];
	uint64_t exited_since;
	uint64_t now;
	uint64_t filtered;
};

static void write_interval(struct off_cpu_filter *self, const struct sleeper *sleeper, uint64_t until,
			   uint64_t time)
{
	struct item item = sleeper->item;
	item.time = item.sample.time = time;
	sample_set_wait(&item.sample, sleeper->since, sleeper->runnable_since ?: until, until);
	filter_pass(&self->filter, &item);
}

static void sleeper_destroy(struct sleeper *sleeper)
{
	if (sleeper->among_woken.le_prev)
		LIST_REMOVE(sleeper, among_woken);
	arena_deinit(&sleeper->arena);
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

static void begin_sleep(struct off_cpu_filter *self, const struct item *item)
{
	const struct sample *sample = &item->sample;
	bool is_idle_or_gone = !sample->tid || sample->tid == UINT32_MAX ||
			       table_find(&self->exited[0], sample->tid) ||
			       table_find(&self->exited[1], sample->tid);
	if (is_idle_or_gone) {
		self->filtered++;
		return;
	}
	// Without a period it is no switch: capture found the thread asleep, which may be known already.
	if (!sample->period && table_find(&self->sleepers, sample->tid))
		return;
	end_sleep(self, sample->tid, false);
	struct sleeper *sleeper = NEW(struct sleeper, *item, .since = sample->time);
	sleeper->item.sample.wait = &(struct wait){ .waker_pid = UINT32_MAX, .waker_tid = UINT32_MAX };
	item_keep(self->recording, &sleeper->item, &sleeper->arena);
	table_put(&self->sleepers, sample->tid)->pointer = sleeper;
}

static void note_waking(struct off_cpu_filter *self, const struct sample *waking)
{
	struct sleeper *sleeper =
		table_pointer(&self->sleepers, (uint32_t)tracepoint_number(waking, self->woken_tid));
	if (!sleeper || sleeper->runnable_since)
		return;
	sleeper->runnable_since = waking->time;
	struct wait *wait = sleeper->item.sample.wait;
	wait->waker_pid = waking->pid;
	wait->waker_tid = waking->tid;
	snprintf(wait->waker_name, sizeof(wait->waker_name), "%s", waking->thread_name);
	wait->waker_stack = waking->stack;
	wait->waker_stack.frames =
		arena_copy(&sleeper->arena, waking->stack.frames, waking->stack.depth * sizeof(struct frame));
	LIST_INSERT_HEAD(&self->woken, sleeper, among_woken);
}

// A waker's frames are named when the wait ends. After an exec, as in the child of a vfork, they would get
// the names of another program.
static void forget_user_frames_of_waker(struct off_cpu_filter *self, uint32_t pid)
{
	struct sleeper *sleeper;
	LIST_FOREACH (sleeper, &self->woken, among_woken) {
		struct wait *wait = sleeper->item.sample.wait;
		uint32_t kernel_depth = stack_first_user_frame(&wait->waker_stack);
		if (wait->waker_pid == pid && kernel_depth < wait->waker_stack.depth) {
			wait->waker_stack.depth = kernel_depth;
			wait->waker_stack.end = END_NO_MODULE;
		}
	}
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
	bool is_exec = task->type == PERF_RECORD_COMM && task->comm.is_exec;
	if (is_exec)
		forget_user_frames_of_waker(self, task->pid);
	// A thread that execs takes over the id of the main one, which has exited.
	if (task->type == PERF_RECORD_FORK || is_exec) {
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
static void cut_all(struct off_cpu_filter *self, uint64_t until, bool is_boundary)
{
	TABLE_EACH (entry, &self->sleepers) {
		struct sleeper *sleeper = entry->pointer;
		struct wait *wait = sleeper->item.sample.wait;
		wait->goes_on = is_boundary;
		write_interval(self, sleeper, until, is_boundary ? until - 1 : until);
		wait->goes_on = false;
		wait->began_earlier = true;
		sleeper->since = until;
	}
	if (!self->filtered)
		return;
	Unspool__Counts counts = MESSAGE(unspool__counts, WITH(filtered, self->filtered));
	self->filtered = 0;
	filter_pass(&self->filter, &(struct item){ ITEM_NOTE, .note = &NOTE_OF(COUNTS, .counts = &counts) });
}

static bool is_switch_for_waits(const struct item *item)
{
	return (item_is_sideband(item, PERF_RECORD_SWITCH) ||
		item_is_sideband(item, PERF_RECORD_SWITCH_CPU_WIDE)) &&
	       !(item->sideband.event && item->sideband.event->role == ROLE_SCHED_TRACE);
}

static void off_cpu_write(struct filter *filter, struct item *item)
{
	struct off_cpu_filter *self = (struct off_cpu_filter *)filter;
	self->now = MAX(self->now, item->time);
	if (item_is_note(item, UNSPOOL__NOTE__BODY_BOUNDARY))
		cut_all(self, item->time, true);
	else if (item->kind == ITEM_SIDEBAND)
		note_task(self, &item->sideband);

	if (item->kind == ITEM_SAMPLE && item->sample.event->role == ROLE_OFF_CPU)
		begin_sleep(self, item);
	else if (item->kind == ITEM_SAMPLE && item->sample.event->role == ROLE_WAKING)
		note_waking(self, &item->sample);
	else if (is_switch_for_waits(item))
		note_switch(self, &item->sideband);
	else
		filter_pass(filter, item);
}

static void off_cpu_finish(struct filter *filter)
{
	struct off_cpu_filter *self = (struct off_cpu_filter *)filter;
	cut_all(self, self->now, false);
	TABLE_EACH (entry, &self->sleepers)
		sleeper_destroy(entry->pointer);
	table_deinit(&self->sleepers);
	table_deinit(&self->exited[0]);
	table_deinit(&self->exited[1]);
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
	*self = (struct off_cpu_filter){ { off_cpu_write, off_cpu_finish, next }, recording };
	const struct event *waking = event_with_role(recording, ROLE_WAKING);
	if (waking) {
		struct tracepoints *tracepoints = tracepoints_create(recording);
		self->woken_tid = tracepoints_field(tracepoints, waking, "pid");
		tracepoints_destroy(tracepoints);
	}
	return &self->filter;
}
