#include "common/process/spaces.h"

#include <sys/queue.h>

#include "common/base/units.h"
#include "common/model/module.h"
#include "common/process/mappings.h"
#include "common/process/moved_text.h"

// A thread is still sampled after its EXIT record, and may be named as a waker later still.
#define GRACE_NS NS_PER_SECOND
enum { MAX_EXITED_THREADS = 16384 }; // For recordings without times.

enum thread_state {
	THREAD_LIVE,
	THREAD_EXITED,    // In its grace period.
	THREAD_NAME_ONLY, // A main thread past that period, kept because its name is the process's.
};

struct thread {
	uint32_t tid;
	enum thread_state state;
	char *name;
	uint64_t exit_time;
	struct process *process;
	TAILQ_ENTRY(thread) in_process;
	TAILQ_ENTRY(thread) in_exited;
};

TAILQ_HEAD(thread_list, thread);

// Lasts as long as it has a thread that is live or in its grace period.
struct process {
	uint32_t pid, uid;
	bool is_in_exec;
	bool has_vdso, awaits_vdso; // An exec maps it last.
	bool ran_since_exit;
	uint64_t image;
	struct mappings *mappings;
	uint32_t program; // The module of the first file that it mapped, or 0.
	ARRAY(struct jitdump_view) jitdumps;
	struct thread_list threads; // The main one first.
};

struct spaces {
	struct table processes, threads;
	struct thread_list exited; // Oldest first.
	size_t exited_count;
	uint64_t now;
	uint64_t serial; // The last number used as a version or image.
};

static void set_state(struct spaces *spaces, struct thread *thread, enum thread_state state)
{
	if (thread->state == THREAD_EXITED) {
		TAILQ_REMOVE(&spaces->exited, thread, in_exited);
		spaces->exited_count--;
	}
	thread->state = state;
	if (state == THREAD_EXITED) {
		thread->exit_time = spaces->now;
		thread->process->ran_since_exit = false;
		TAILQ_INSERT_TAIL(&spaces->exited, thread, in_exited);
		spaces->exited_count++;
	}
}

static void set_name(struct thread *thread, const char *name)
{
	char *copy = name ? xstrdup(name) : NULL;
	free(thread->name);
	thread->name = copy;
}

static void free_thread(struct spaces *spaces, struct thread *thread)
{
	set_state(spaces, thread, THREAD_NAME_ONLY);
	table_remove(&spaces->threads, thread->tid);
	free(thread->name);
	free(thread);
}

static void free_process(struct spaces *spaces, struct process *process)
{
	for (struct thread *thread = TAILQ_FIRST(&process->threads), *next; thread; thread = next) {
		next = TAILQ_NEXT(thread, in_process);
		free_thread(spaces, thread);
	}
	mappings_release(process->mappings);
	ARRAY_DEINIT(&process->jitdumps);
	free(process);
}

static void forget_process(struct spaces *spaces, struct process *process)
{
	table_remove(&spaces->processes, process->pid);
	free_process(spaces, process);
}

// Whether nothing else keeps the thread's process in being.
static bool is_last_thread(const struct thread *thread)
{
	const struct thread *other;
	TAILQ_FOREACH (other, &thread->process->threads, in_process)
		if (other != thread && other->state != THREAD_NAME_ONLY)
			return false;
	return true;
}

static void forget_thread(struct spaces *spaces, struct thread *thread)
{
	if (is_last_thread(thread)) {
		forget_process(spaces, thread->process);
	} else {
		TAILQ_REMOVE(&thread->process->threads, thread, in_process);
		free_thread(spaces, thread);
	}
}

static void forget_exited(struct spaces *spaces)
{
	for (struct thread *thread; (thread = TAILQ_FIRST(&spaces->exited));) {
		if (spaces->now - thread->exit_time < GRACE_NS && spaces->exited_count <= MAX_EXITED_THREADS)
			return;
		bool is_last = is_last_thread(thread);
		if (is_last && thread->process->ran_since_exit) // It has a thread that we were not told of.
			set_state(spaces, thread, THREAD_EXITED);
		else if (!is_last && thread->tid == thread->process->pid)
			set_state(spaces, thread, THREAD_NAME_ONLY);
		else
			forget_thread(spaces, thread);
	}
}

// Finds a thread, or adds it and if need be its process.
static struct thread *thread_of(struct spaces *spaces, uint32_t pid, uint32_t tid)
{
	struct thread *thread = table_pointer(&spaces->threads, tid);
	if (thread && thread->process->pid == pid)
		return thread;
	if (thread)
		forget_thread(spaces, thread);
	struct process *process = table_pointer(&spaces->processes, pid);
	if (!process) {
		process = table_put(&spaces->processes, pid)->pointer =
			NEW(struct process, pid, .uid = UINT32_MAX, .image = ++spaces->serial);
		TAILQ_INIT(&process->threads);
	}
	thread = table_put(&spaces->threads, tid)->pointer = NEW(struct thread, tid, .process = process);
	if (tid == pid)
		TAILQ_INSERT_HEAD(&process->threads, thread, in_process);
	else
		TAILQ_INSERT_TAIL(&process->threads, thread, in_process);
	return thread;
}

static void add_jitdump(struct process *process, struct jitdump_view view)
{
	ARRAY_EACH (known, &process->jitdumps)
		if (known->module == view.module && known->writer == view.writer &&
		    known->until == view.until)
			return;
	size_t kept = MIN(process->jitdumps.count, MAX_JITDUMP_VIEWS - 1);
	struct jitdump_view *views = ARRAY_RESERVE(&process->jitdumps, MAX_JITDUMP_VIEWS);
	memmove(views + 1, views, kept * sizeof(*views));
	views[0] = view;
	process->jitdumps.count = kept + 1;
}

// The child has the code of this moment. It also has the files open, and may log more code of its own in
// them.
static void inherit_jitdumps(struct process *child, const struct process *parent, uint64_t time)
{
	for (size_t i = parent->jitdumps.count; i--;) {
		struct jitdump_view view = parent->jitdumps.items[i];
		add_jitdump(child, (struct jitdump_view){ view.module, view.writer, view.mapped_time,
							  MIN(view.until, time) });
		if (view.until == UINT64_MAX)
			add_jitdump(child, (struct jitdump_view){ view.module, child->pid, view.mapped_time,
								  UINT64_MAX });
	}
}

static void apply_fork(struct spaces *spaces, const struct sideband *fork)
{
	// Such a record describes a task that was already running, whose own name and mappings follow.
	if (fork->misc & PERF_RECORD_MISC_FORK_EXEC) {
		thread_of(spaces, fork->pid, fork->tid);
		return;
	}
	bool is_new_process = fork_makes_process(fork);
	struct process *previous = is_new_process ? table_pointer(&spaces->processes, fork->pid) : NULL;
	if (previous)
		forget_process(spaces, previous);
	struct thread *child = thread_of(spaces, fork->pid, fork->tid);
	set_state(spaces, child, THREAD_LIVE);
	set_name(child, spaces_thread_name(spaces, fork->task.parent_tid));
	const struct process *parent = table_pointer(&spaces->processes, fork->task.parent_pid);
	if (is_new_process && parent) {
		child->process->mappings = mappings_share(parent->mappings);
		child->process->uid = parent->uid;
		child->process->has_vdso = parent->has_vdso;
		child->process->program = parent->program;
		inherit_jitdumps(child->process, parent, fork->time);
	}
}

// A thread that execs takes over the main thread's id, and its own ends without an EXIT record.
static void apply_exec(struct spaces *spaces, struct thread *survivor)
{
	struct process *process = survivor->process;
	struct thread *thread;
	TAILQ_FOREACH (thread, &process->threads, in_process)
		if (thread != survivor && thread->state == THREAD_LIVE)
			set_state(spaces, thread, THREAD_EXITED);
	mappings_release(process->mappings);
	process->mappings = NULL;
	process->program = 0;
	process->jitdumps.count = 0;
	process->image = ++spaces->serial;
	process->is_in_exec = true;
	process->awaits_vdso = process->has_vdso;
	process->has_vdso = false;
}

static void apply_comm(struct spaces *spaces, const struct sideband *comm)
{
	struct thread *thread = thread_of(spaces, comm->pid, comm->tid);
	set_state(spaces, thread, THREAD_LIVE);
	set_name(thread, comm->comm.name);
	if (comm->comm.is_exec)
		apply_exec(spaces, thread);
}

static void apply_exit(struct spaces *spaces, const struct sideband *exit)
{
	struct thread *thread = table_pointer(&spaces->threads, exit->tid);
	if (thread && thread->process->pid == exit->pid && thread->state == THREAD_LIVE)
		set_state(spaces, thread, THREAD_EXITED);
}

static void apply_mmap(struct spaces *spaces, const struct sideband *mmap, uint32_t module)
{
	struct mapping added = { mmap->mmap.start, mmap->mmap.start + mmap->mmap.size, mmap->mmap.file_offset,
				 module };
	if (!mmap_is_user_space(mmap) || added.end <= added.start)
		return;
	const char *path = module && mmap->mmap.path ? mmap->mmap.path : NULL;
	struct process *process = thread_of(spaces, mmap->pid, mmap->tid)->process;
	const struct space space = mappings_view(process->mappings);
	if (path && moved_text_replaces(&space, process->program, &added, path))
		return;
	if (path && module_path_is_anonymous(path)) {
		added.file_offset = added.start;
	} else if (path) {
		process->program = process->program ?: module;
		moved_text_take_in(&space, &added);
		if (module_path_is_jitdump(path))
			add_jitdump(process, (struct jitdump_view){ module, 0, mmap->time, UINT64_MAX });
	}
	process->has_vdso |= mmap->mmap.path && !strcmp(mmap->mmap.path, "[vdso]");
	mappings_place(&process->mappings, added, ++spaces->serial);
}

void spaces_apply(struct spaces *spaces, const struct sideband *record, uint32_t module)
{
	spaces->now = MAX(spaces->now, record->time);
	forget_exited(spaces);
	if (record->pid == UINT32_MAX || record->tid == UINT32_MAX)
		return;
	if (record->type == PERF_RECORD_MMAP)
		apply_mmap(spaces, record, module);
	else if (record->type == PERF_RECORD_COMM)
		apply_comm(spaces, record);
	else if (record->type == PERF_RECORD_FORK)
		apply_fork(spaces, record);
	else if (record->type == PERF_RECORD_EXIT)
		apply_exit(spaces, record);
}

struct spaces *spaces_create(void)
{
	struct spaces *spaces = xcalloc(1, sizeof(*spaces));
	TAILQ_INIT(&spaces->exited);
	return spaces;
}

void spaces_destroy(struct spaces *spaces)
{
	if (!spaces)
		return;
	TABLE_EACH (entry, &spaces->processes)
		free_process(spaces, entry->pointer);
	table_deinit(&spaces->processes);
	table_deinit(&spaces->threads);
	free(spaces);
}

struct space spaces_find(const struct spaces *spaces, uint32_t pid)
{
	const struct process *process = table_pointer(&spaces->processes, pid);
	return mappings_view(process ? process->mappings : NULL);
}

struct jitdump_views spaces_jitdumps(const struct spaces *spaces, uint32_t pid)
{
	const struct process *process = table_pointer(&spaces->processes, pid);
	return process ? (struct jitdump_views){ process->jitdumps.items, process->jitdumps.count }
		       : (struct jitdump_views){ 0 };
}

uint64_t spaces_image(const struct spaces *spaces, uint32_t pid)
{
	const struct process *process = table_pointer(&spaces->processes, pid);
	return process ? process->image : 0;
}

uint32_t spaces_user(const struct spaces *spaces, uint32_t pid)
{
	const struct process *process = table_pointer(&spaces->processes, pid);
	return process ? process->uid : UINT32_MAX;
}

void spaces_note_user(struct spaces *spaces, uint32_t pid, uint32_t uid)
{
	thread_of(spaces, pid, pid)->process->uid = uid;
}

const char *spaces_thread_name(const struct spaces *spaces, uint32_t tid)
{
	const struct thread *thread = table_pointer(&spaces->threads, tid);
	return thread ? thread->name : NULL;
}

bool spaces_is_in_exec(const struct spaces *spaces, uint32_t pid)
{
	const struct process *process = table_pointer(&spaces->processes, pid);
	return process && process->is_in_exec;
}

bool spaces_address_predates_exec(const struct spaces *spaces, uint32_t pid, uint64_t address)
{
	const struct process *process = table_pointer(&spaces->processes, pid);
	if (!process || !process->is_in_exec)
		return false;
	const struct space space = mappings_view(process->mappings);
	return (process->awaits_vdso && !process->has_vdso) || !space_mapping_at(&space, address);
}

void spaces_note_running(struct spaces *spaces, uint32_t pid)
{
	struct process *process = table_pointer(&spaces->processes, pid);
	if (process) {
		process->is_in_exec = false;
		process->ran_since_exit = true;
	}
}
