#include "mux/formats/perfetto/tasks.h"

enum { FIRST_SWEEP_AT = 1024 };

enum task_naming { UNNAMED, NAMED_BY_THREAD, NAMED_BY_COMMAND_LINE };

// Lives in a table entry's number.
struct __attribute__((may_alias)) process_state {
	uint32_t parent_pid;
	uint8_t naming;
	bool is_kernel_thread;
	bool is_in_trace; // Its parent is then fixed: Perfetto takes another one to mean another process.
};

_Static_assert(sizeof(struct process_state) <= sizeof(uint64_t), "it must fit a table entry");

void tasks_deinit(struct task_names *tasks)
{
	table_deinit(&tasks->threads);
	table_deinit(&tasks->processes);
}

static const char *name_of(const struct task_names *tasks, uint32_t tid)
{
	return spaces_thread_name(tasks->trace->context->profile->spaces, tid);
}

static void keep_living(const struct task_names *tasks, struct table *table)
{
	struct table living = { 0 };
	TABLE_EACH (entry, table)
		if (name_of(tasks, (uint32_t)entry->key))
			table_put(&living, entry->key)->number = entry->number;
	table_deinit(table);
	*table = living;
}

// Tasks are still sampled for a moment after their EXIT, so they are forgotten only once the profile has.
static void forget_the_dead(struct task_names *tasks)
{
	if (tasks->threads.count + tasks->processes.count < FIRST_SWEEP_AT + 2 * tasks->kept_by_last_sweep)
		return;
	keep_living(tasks, &tasks->threads);
	keep_living(tasks, &tasks->processes);
	tasks->kept_by_last_sweep = tasks->threads.count + tasks->processes.count;
}

// The pointer lasts until the next call.
static struct process_state *state_of(struct task_names *tasks, uint32_t pid)
{
	forget_the_dead(tasks);
	return (struct process_state *)&table_put(&tasks->processes, pid)->number;
}

// Either may be NULL.
static void write_tree(struct task_names *tasks, Perfetto__Process *process, Perfetto__Thread *thread)
{
	Perfetto__ProcessTree tree =
		MESSAGE(perfetto__process_tree, .processes = &process, .n_processes = process != NULL,
			.threads = &thread, .n_threads = thread != NULL);
	trace_write(tasks->trace, SHARED_SEQUENCE, &MESSAGE(perfetto__trace_packet, .process_tree = &tree));
}

static void write_process(struct task_names *tasks, uint32_t pid, struct process_state *state,
			  Perfetto__Process *process)
{
	SET(process, pid, (int32_t)pid);
	SET(process, ppid, (int32_t)state->parent_pid);
	if (state->is_kernel_thread)
		SET(process, is_kthread, true);
	state->is_in_trace = true;
	state->naming = process->cmdline_is_comm ? NAMED_BY_THREAD : NAMED_BY_COMMAND_LINE;
	write_tree(tasks, process, NULL);
}

void tasks_follow_process(struct task_names *tasks, const Unspool__Process *note)
{
	struct process_state *state = state_of(tasks, note->pid);
	if (!state->is_in_trace && note->has_parent_pid)
		state->parent_pid = note->parent_pid;
	state->is_kernel_thread = note->is_kernel_thread;
	if (!note->command_line.len)
		return;
	SCOPED_BUFFER struct buffer line = { 0 };
	buffer_append(&line, note->command_line.data, note->command_line.len);
	Perfetto__Process *process = NEW_MESSAGE(perfetto__process);
	const char *first = buffer_text(&line);
	for (const char *argument = first; argument < first + line.size; argument += strlen(argument) + 1)
		PUSH_FIELD(process, cmdline, trace_text(argument));
	if (note->has_uid)
		SET(process, uid, (int32_t)note->uid);
	write_process(tasks, note->pid, state, process);
	perfetto__process__free_unpacked(process, NULL);
}

void tasks_follow_sideband(struct task_names *tasks, const struct sideband *sideband)
{
	if (sideband->type != PERF_RECORD_COMM && sideband->type != PERF_RECORD_FORK)
		return;
	table_remove(&tasks->threads, sideband->tid);
	if (sideband->tid != sideband->pid)
		return;
	struct process_state *state = state_of(tasks, sideband->pid);
	if (sideband->type == PERF_RECORD_COMM) {
		if (sideband->comm.is_exec || state->naming == NAMED_BY_THREAD)
			state->naming = UNNAMED;
	} else if (!(sideband->misc & PERF_RECORD_MISC_FORK_EXEC) || !state->is_in_trace) {
		// A FORK with that bit is made up for a process that was running already.
		*state = (struct process_state){ .parent_pid = sideband->task.parent_pid };
	}
}

static void describe_process(struct task_names *tasks, uint32_t pid)
{
	struct process_state *state = state_of(tasks, pid);
	if (state->naming != UNNAMED || !name_of(tasks, pid))
		return;
	SCOPED_FREE char *name = trace_text(name_of(tasks, pid));
	Perfetto__Process process =
		MESSAGE(perfetto__process, .cmdline = &name, .n_cmdline = 1, WITH(cmdline_is_comm, true));
	write_process(tasks, pid, state, &process);
}

void tasks_describe(struct task_names *tasks, uint32_t pid, uint32_t tid)
{
	if (!pid || pid == UINT32_MAX || tid == UINT32_MAX) // Perfetto names the idle task itself.
		return;
	describe_process(tasks, pid);
	if (table_put(&tasks->threads, tid)->number++)
		return;
	SCOPED_FREE char *name = name_of(tasks, tid) ? trace_text(name_of(tasks, tid)) : NULL;
	Perfetto__Thread thread =
		MESSAGE(perfetto__thread, WITH(tid, (int32_t)tid), WITH(tgid, (int32_t)pid), .name = name);
	write_tree(tasks, NULL, &thread);
}
