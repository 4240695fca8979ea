#include "capture/tasks/tracker.h"

#include <stdio.h>

#include "capture/tasks/own_processes.h"
#include "capture/tasks/peek.h"
#include "capture/tasks/selection.h"
#include "common/base/text.h"

#define PROVISIONAL_FOR_NS (500 * NS_PER_MS)
#define RESCAN_EVERY_NS (100 * NS_PER_MS)
#define DESCRIBE_FOR_NS NS_PER_MS // In one pass, since the rings fill meanwhile.

static bool is_ours(const struct task_tracker *tracker, uint32_t pid, const struct process_image *image)
{
	if (pid == (uint32_t)tracker->command->pid)
		return !tracker->command_has_run;
	if (is_own_stage(pid, image->parent_pid, image->comm))
		return true;
	const struct process_image *parent = tasks_image_at(&tracker->tasks, image->parent_pid, image->since);
	return parent && parent->is_ours && has_our_name(image->comm);
}

static void set_comm(struct process_image *image, const char *comm)
{
	snprintf(image->comm, sizeof(image->comm), "%s", comm);
}

static void guess_command_line(struct process_image *image, const char *program)
{
	image->command_line.size = 0;
	buffer_append(&image->command_line, program, strlen(program) + 1);
}

static void fill_image(struct process_image *image, uint32_t pid, const struct proc_status *status)
{
	set_comm(image, status->comm);
	image->parent_pid = status->parent_pid;
	if (!status->is_kernel_thread && !proc_read_command_line(pid, &image->command_line))
		guess_command_line(image, status->comm);
}

// Returns NULL if the process has gone.
static struct process_image *read_image(struct task_tracker *tracker, uint32_t pid, uint64_t time)
{
	struct proc_status status;
	if (!proc_read_status(pid, &status))
		return NULL;
	struct process_image *image = tasks_add_image(&tracker->tasks, pid, time, NULL);
	fill_image(image, pid, &status);
	image->is_ours = is_ours(tracker, pid, image);
	// No EXIT record will come for a process that is already a zombie.
	tasks_find(&tracker->tasks, pid)->state = status.is_zombie ? TASK_MAY_HAVE_EXITED : TASK_ALIVE;
	return image;
}

static void describe_running(struct task_tracker *tracker, uint32_t pid, uint64_t time)
{
	const struct process_image *image = read_image(tracker, pid, time);
	if (!image)
		return;
	SCOPED_NUMBERS number_list tids = { 0 };
	proc_list_threads(pid, &tids);
	ARRAY_EACH (tid, &tids)
		if (*tid != pid)
			tasks_add(&tracker->tasks, pid, *tid);
	describe_process(&tracker->describer, pid, image, &tids, time);
}

static void describe_unprofiled(struct task_tracker *tracker, uint32_t pid)
{
	struct proc_status status;
	if (!proc_read_status(pid, &status))
		return;
	struct process_image image = { 0 };
	fill_image(&image, pid, &status);
	describe_image(&tracker->describer, pid, &image, 0);
	buffer_deinit(&image.command_line);
}

// The first samples come a moment before the exec's own COMM record.
static void describe_waiting_command(struct task_tracker *tracker)
{
	uint32_t pid = (uint32_t)tracker->command->pid;
	struct process_image *image = tasks_add_image(&tracker->tasks, pid, 0, NULL);
	image->parent_pid = (uint32_t)getpid();
	set_comm(image, base_name(tracker->command->argv[0]));
	guess_command_line(image, tracker->command->argv[0]);
	describe_command_name(&tracker->describer, pid, image->comm);
}

static void add_links(struct task_tracker *tracker, const owned_text_list *patterns)
{
	ARRAY_EACH (pattern, patterns) {
		char *target = **pattern == '/' ? realpath(*pattern, NULL) : NULL;
		if (target)
			ARRAY_PUSH(&tracker->links, { *pattern, target });
	}
}

void tracker_init(struct task_tracker *tracker, const struct session *session, const struct command *command,
		  struct nonblocking_writer *writer, bool describe_all_processes)
{
	const struct target *target = session->context.target;
	*tracker = (struct task_tracker){ .describer = { writer, session_sideband_event(session),
							 session->copier->watch },
					  .tasks.source_count = session->samplers.count,
					  .session = session,
					  .command = command };
	ARRAY_EACH (sampler, &session->samplers) {
		add_links(tracker, &(*sampler)->source->scope.target_patterns);
		add_links(tracker, &(*sampler)->source->scope.exclude_patterns);
	}
	struct proc_status own;
	if (proc_read_status((uint32_t)getpid(), &own))
		tracker->start_ticks = own.start_ticks;
	describe_kernel(&tracker->describer, session->context.settings.may_sample_kernel);
	if (target->starts_at_exec)
		describe_waiting_command(tracker);
	if (target->is_system_wide)
		describe_thread_name(&tracker->describer, 0, 0, "swapper", 0);
	ARRAY_EACH (pid, &target->running_pids)
		describe_running(tracker, *pid, 0);
	SCOPED_NUMBERS number_list pids = { 0 };
	if (target->is_system_wide || describe_all_processes)
		proc_list_processes(&pids);
	ARRAY_EACH (pid, &pids) {
		if (target->is_system_wide)
			describe_running(tracker, *pid, 0);
		else if (!tasks_find(&tracker->tasks, *pid))
			describe_unprofiled(tracker, *pid);
	}
}

void tracker_deinit(struct task_tracker *tracker)
{
	tasks_deinit(&tracker->tasks);
	table_deinit(&tracker->outsiders);
	ARRAY_EACH (link, &tracker->links)
		free(link->target);
	ARRAY_DEINIT(&tracker->links);
	number_list_deinit(&tracker->provisional);
	number_list_deinit(&tracker->outdated);
}

static void finalize_image(struct task_tracker *tracker, uint32_t pid, struct process_image *image)
{
	image->is_provisional = false;
	memset(image->scope_matches, SCOPE_UNKNOWN, tracker->tasks.source_count);
	if (writer_pressure(tracker->describer.writer) < PRESSURE_FULL)
		describe_image(&tracker->describer, pid, image, MAX(image->since, tracker->earliest_time));
}

static struct process_image *newest_image(const struct task_tracker *tracker, uint32_t pid)
{
	return tasks_image_at(&tracker->tasks, pid, UINT64_MAX);
}

static void apply_fork(struct task_tracker *tracker, const struct sideband *fork)
{
	struct task *task = tasks_add(&tracker->tasks, fork->pid, fork->tid);
	task->has_slept = false;
	task->is_new = true;
	const struct process_image *parent =
		tasks_image_at(&tracker->tasks, fork->task.parent_pid, fork->time);
	if (fork->pid != fork->tid || !parent)
		return;
	tasks_add_image(&tracker->tasks, fork->pid, fork->time, parent)->parent_pid = fork->task.parent_pid;
}

static void apply_exec(struct task_tracker *tracker, const struct sideband *comm)
{
	struct process_image *previous = newest_image(tracker, comm->pid);
	if (previous && previous->is_provisional)
		finalize_image(tracker, comm->pid, previous);
	else
		ARRAY_PUSH(&tracker->provisional, comm->pid);
	struct process_image *image = tasks_add_image(&tracker->tasks, comm->pid, comm->time, previous);
	image->is_provisional = true;
	set_comm(image, comm->comm.name);
	guess_command_line(image, comm->comm.name);
	if (comm->pid == (uint32_t)tracker->command->pid && !tracker->command_has_run) {
		tracker->command_has_run = image->has_program = true;
		image->command_line.size = 0;
		for (const char *const *argument = tracker->command->argv;
		     *argument && image->command_line.size + strlen(*argument) < COMMAND_LINE_BYTES;
		     argument++)
			buffer_append(&image->command_line, *argument, strlen(*argument) + 1);
	}
	image->is_ours = is_ours(tracker, comm->pid, image);
}

static bool may_be_run_as(const struct process_image *image, const char *path)
{
	return !strncmp(base_name(path), image->comm, COMM_BYTES - 1);
}

// The program's path says more than its comm, unless it was run through a link or is a script's interpreter.
// A link that a scope names, such as /bin/true where /bin is one, is the likeliest way.
static void note_program(const struct task_tracker *tracker, struct process_image *image, const char *path)
{
	image->has_program = true;
	if (may_be_run_as(image, path))
		guess_command_line(image, path);
	ARRAY_EACH (link, &tracker->links)
		if (!strcmp(link->target, path) && may_be_run_as(image, link->path))
			guess_command_line(image, link->path);
}

bool tracker_follows(const struct task_tracker *tracker, uint32_t pid)
{
	const struct target *target = tracker->session->context.target;
	return target->is_system_wide || !target->follows_cpus || tasks_find(&tracker->tasks, pid);
}

static bool is_about_target(struct task_tracker *tracker, const struct sideband *sideband)
{
	const struct target *target = tracker->session->context.target;
	if (sideband->type == PERF_RECORD_FORK && !tracker_follows(tracker, sideband->task.parent_pid)) {
		tasks_remove(&tracker->tasks, sideband->tid); // An outsider may reuse the id of one of ours.
		return false;
	}
	if (sideband->type == PERF_RECORD_FORK || sideband->type == PERF_RECORD_KSYMBOL ||
	    tracker_follows(tracker, sideband->pid))
		return true;
	if (sideband->type != PERF_RECORD_COMM || !target_takes_newcomers(target))
		return false;
	// After an exec the sideband itself describes a process, however brief. Others wait for
	// tracker_admit.
	table_remove(&tracker->outsiders, sideband->pid);
	return sideband->comm.is_exec &&
	       selection_matches(target->options, sideband->pid, sideband->comm.name);
}

bool tracker_apply(struct task_tracker *tracker, const struct sideband *sideband)
{
	if (!is_about_target(tracker, sideband))
		return false;
	struct process_image *image = newest_image(tracker, sideband->pid);
	struct task *task = tasks_find(&tracker->tasks, sideband->tid);
	if (sideband->type == PERF_RECORD_FORK)
		apply_fork(tracker, sideband);
	else if (sideband->type == PERF_RECORD_EXIT && task)
		task->state = TASK_MAY_HAVE_EXITED;
	else if (sideband->type == PERF_RECORD_COMM && sideband->comm.is_exec)
		apply_exec(tracker, sideband);
	else if (sideband->type == PERF_RECORD_COMM && image && sideband->tid == sideband->pid)
		set_comm(image, sideband->comm.name);
	else if (sideband->type == PERF_RECORD_MMAP && sideband->mmap.is_executable && image &&
		 image->is_provisional && !image->has_program)
		note_program(tracker, image, sideband->mmap.path);
	return true;
}

// An exec is announced before its arguments are in place, and /proc may already show the exec after it.
// Returns false if it is worth trying again later.
static bool read_command_line(uint32_t pid, struct process_image *image)
{
	const struct peek *peek = peek_at(pid);
	if (!peek || !peek->exists)
		return peek != NULL;
	if (!peek->has_arguments || strcmp(peek->status.comm, image->comm) != 0)
		return peek->status.is_zombie;
	image->command_line.size = 0;
	buffer_append(&image->command_line, peek->command_line.bytes, peek->command_line.size);
	return true;
}

static void finalize_execs(struct task_tracker *tracker, uint64_t now, bool is_last)
{
	size_t kept = 0;
	ARRAY_EACH (pid, &tracker->provisional) {
		struct process_image *image = newest_image(tracker, *pid);
		if (!image || !image->is_provisional)
			continue;
		if (read_command_line(*pid, image) || is_last || now - image->since > PROVISIONAL_FOR_NS)
			finalize_image(tracker, *pid, image);
		else
			tracker->provisional.items[kept++] = *pid;
	}
	tracker->provisional.count = kept;
}

// Whether it is known, or was started during the recording by a process that is.
static bool descends_from_target(const struct task_tracker *tracker, uint32_t pid)
{
	struct proc_status status;
	if (tracker->session->context.target->is_system_wide)
		return true;
	for (; !tasks_find(&tracker->tasks, pid); pid = status.parent_pid)
		if (!proc_read_status(pid, &status) || !status.parent_pid ||
		    status.start_ticks < tracker->start_ticks)
			return false;
	return pid != 0;
}

// Any fork or exit may have been among the lost records, so every task is checked and described again.
static void rescan_processes(struct task_tracker *tracker)
{
	TABLE_EACH (entry, &tracker->tasks.by_tid)
		((struct task *)entry->pointer)->state = TASK_MAY_HAVE_EXITED;
	SCOPED_NUMBERS number_list pids = { 0 };
	proc_list_processes(&pids);
	// The list is used from its end, and the newest processes are the likeliest to have changed.
	ARRAY_EACH (pid, &pids)
		if (descends_from_target(tracker, *pid))
			ARRAY_PUSH(&tracker->outdated, *pid);
}

bool tracker_has_work(const struct task_tracker *tracker)
{
	return tracker->outdated.count &&
	       writer_pressure(tracker->describer.writer) < PRESSURE_ESSENTIALS_ONLY;
}

void tracker_catch_up(struct task_tracker *tracker, bool is_last)
{
	uint64_t now = session_now(tracker->session), start = clock_ns(CLOCK_MONOTONIC);
	finalize_execs(tracker, now, is_last);
	tracker->earliest_time = now;
	if (tracker->needs_rescan && !tracker->outdated.count &&
	    start - tracker->last_rescan_time >= RESCAN_EVERY_NS &&
	    writer_pressure(tracker->describer.writer) < PRESSURE_ESSENTIALS_ONLY) {
		rescan_processes(tracker);
		tracker->needs_rescan = false;
		tracker->last_rescan_time = start = clock_ns(CLOCK_MONOTONIC);
	}
	while (tracker_has_work(tracker) && clock_ns(CLOCK_MONOTONIC) - start < DESCRIBE_FOR_NS)
		describe_running(tracker, tracker->outdated.items[--tracker->outdated.count],
				 session_now(tracker->session));
}

bool tracker_admit(struct task_tracker *tracker, uint32_t pid)
{
	const struct target *target = tracker->session->context.target;
	if (tracker_follows(tracker, pid))
		return true;
	if (!pid || !target_takes_newcomers(target) || table_find(&tracker->outsiders, pid))
		return false;
	SCOPED_FREE char *comm = proc_read_comm(pid);
	if (comm && selection_matches(target->options, pid, comm))
		describe_running(tracker, pid, 0);
	else
		table_put(&tracker->outsiders, pid);
	return tracker_follows(tracker, pid);
}

void tracker_sweep(struct task_tracker *tracker)
{
	tasks_sweep(&tracker->tasks);
	table_deinit(&tracker->outsiders); // A process can change its owner without any record.
}

struct process_image *tracker_image_at(struct task_tracker *tracker, uint32_t pid, uint64_t time)
{
	struct process_image *image = tasks_image_at(&tracker->tasks, pid, time);
	if (image)
		return image;
	image = read_image(tracker, pid, 0);
	if (image) {
		ARRAY_PUSH(&tracker->outdated, pid);
		return image;
	}
	// It is not in /proc, so it is the idle task or has exited.
	image = tasks_add_image(&tracker->tasks, pid, 0, NULL);
	tasks_find(&tracker->tasks, pid)->state = TASK_MAY_HAVE_EXITED;
	return image;
}
