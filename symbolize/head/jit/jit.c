#include "symbolize/head/jit/jit.h"

#include <fcntl.h>

#include "common/base/error.h"
#include "common/base/files.h"
#include "common/base/text.h"
#include "common/base/units.h"
#include "common/process/finder.h"
#include "symbolize/head/jit/map_site.h"

#define JVM_OPTION "-XX:+DumpPerfMapAtExit"
#define NO_LOG \
	"generated code with no perf map or jitdump; run node with --perf-basic-prof, or turn on your runtime's support for perf"
#define NO_JVM_LOG                                                                                           \
	"the JVM has written no perf map; start it with -XX:+PreserveFramePointer "                          \
	"-XX:+UnlockDiagnosticVMOptions " JVM_OPTION ", or run 'jcmd %u Compiler.perfmap' once it is warm, " \
	"before you record or convert"
#define NOT_LISTED "the file lists no code at some sampled addresses"
#define OTHER_CLOCK \
	"code was replaced, but the recording's clock is not the jitdump's, so the newest names are used; record with -k monotonic"

// In record time.
#define MAP_SEARCH_NS NS_PER_MS
#define SWEEP_NS NS_PER_SECOND

enum { MAX_ANCESTORS = 8 };

// One image of a process that has generated code, or that was forked from such a one.
struct jit_process {
	size_t references; // The table's while it is current, and one for each child.
	struct jit_process *parent;
	unsigned ancestor_count;
	uint64_t image;
	struct map_site site;
	struct code_log *map; // NULL until one is found.
	struct table dumps;   // Those that it mapped itself, by module.
	uint64_t next_search_time;
	char *jvm_advice; // NULL unless it is a JVM.
	bool is_inspected, writes_map_on_exit, has_exited;
};

struct jit {
	struct jit_sources sources;
	bool is_this_kernel, is_other_machine;
	uint64_t sweep_time;
	struct code_logs logs;
	struct table processes;
};

struct jit *jit_create(const struct jit_sources *sources, size_t max_bytes)
{
	struct jit *jit = xcalloc(1, sizeof(*jit));
	jit->sources = *sources;
	jit->is_this_kernel = recording_is_from_this_kernel(sources->recording);
	jit->is_other_machine = !jit->is_this_kernel && recording_text(sources->recording, FEATURE_HOSTNAME);
	jit->logs = (struct code_logs){ sources->segments, max_bytes / CODE_INDEX_BYTES_PER_ENTRY };
	jit_clocks_init(&jit->logs.clocks, sources->recording);
	return jit;
}

static void release_process(struct jit *jit, struct jit_process *process)
{
	if (!process || --process->references)
		return;
	map_site_deinit(&process->site);
	code_logs_release(&jit->logs, process->map);
	TABLE_EACH (entry, &process->dumps)
		code_logs_release(&jit->logs, entry->pointer);
	table_deinit(&process->dumps);
	release_process(jit, process->parent);
	free(process->jvm_advice);
	free(process);
}

void jit_destroy(struct jit *jit)
{
	TABLE_EACH (entry, &jit->processes)
		release_process(jit, entry->pointer);
	table_deinit(&jit->processes);
	code_logs_deinit(&jit->logs);
	free(jit);
}

static bool is_current(const struct jit *jit, const struct jit_process *process)
{
	return process->image == spaces_image(jit->sources.spaces, process->site.pid);
}

static struct jit_process *find_process(const struct jit *jit, uint32_t pid)
{
	struct jit_process *process = table_pointer(&jit->processes, pid);
	return process && is_current(jit, process) ? process : NULL;
}

static void forget_ended_processes(struct jit *jit, uint64_t time)
{
	if (time < jit->sweep_time)
		return;
	jit->sweep_time = time + SWEEP_NS;
	struct table kept = { 0 };
	TABLE_EACH (entry, &jit->processes) {
		if (is_current(jit, entry->pointer))
			table_put(&kept, entry->key)->pointer = entry->pointer;
		else
			release_process(jit, entry->pointer);
	}
	table_deinit(&jit->processes);
	jit->processes = kept;
	code_logs_sweep(&jit->logs);
}

static bool proc_file_contains(uint32_t tid, const char *name, const char *text)
{
	SCOPED_FREE char *path = xasprintf("/proc/%u/%s", tid, name);
	SCOPED_BUFFER struct buffer contents = { 0 };
	struct error ignored;
	return read_file(path, 4 * MIB, &contents, &ignored) &&
	       memmem(buffer_text(&contents), contents.size, text, strlen(text));
}

// Returns 0 unless the recorded process is running here. After the recording its pid may be another's.
static uint32_t running_thread(const struct jit *jit, uint32_t pid)
{
	const char *name = spaces_thread_name(jit->sources.spaces, pid);
	bool is_same = jit->sources.recording->is_live
			       ? !jit->is_other_machine
			       : jit->is_this_kernel && name && proc_file_contains(pid, "comm", name);
	return is_same ? find_live_thread(pid, pid) : 0;
}

static struct jit_process *add_process(struct jit *jit, uint32_t pid)
{
	struct table_entry *entry = table_put(&jit->processes, pid);
	release_process(jit, entry->pointer);
	struct jit_process *process = entry->pointer = xcalloc(1, sizeof(*process));
	*process = (struct jit_process){ .references = 1,
					 .image = spaces_image(jit->sources.spaces, pid),
					 .site = { .pid = pid,
						   .inner_pid = pid,
						   .users = { UINT32_MAX, UINT32_MAX },
						   .own_tmp = -1,
						   .may_be_our_tmp = !jit->is_other_machine,
						   .symfs = jit->sources.symfs } };
	return process;
}

// Most children exec at once, so one is not looked at until it runs or maps generated code.
static struct jit_process *process_of(struct jit *jit, uint32_t pid)
{
	struct jit_process *process = find_process(jit, pid) ?: add_process(jit, pid);
	uint32_t tid = process->is_inspected ? 0 : running_thread(jit, pid);
	if (tid)
		map_site_inspect(&process->site, tid);
	process->is_inspected = true;
	return process;
}

// Returns NULL while the process has none.
static struct code_log *map_of(struct jit *jit, struct jit_process *process, uint64_t time)
{
	if (process->map || time < process->next_search_time)
		return process->map;
	process->next_search_time = time + MAP_SEARCH_NS;
	if (is_current(jit, process))
		process->site.users[0] = spaces_user(jit->sources.spaces, process->site.pid);
	struct opened_map found = map_site_open(&process->site);
	if (found.fd >= 0 || found.problem) {
		SCOPED_FREE char *path = xasprintf("/tmp/perf-%u.map", process->site.pid);
		process->map = code_logs_add(&jit->logs, path, found.fd, found.problem);
	}
	return process->map;
}

// The log belongs to the process that mapped the file, which may be an ancestor. NULL if that is too remote.
static struct code_log *dump_of(struct jit_process *process, uint32_t module, struct jit_process **owner)
{
	for (*owner = process; *owner; *owner = (*owner)->parent) {
		struct code_log *log = table_pointer(&(*owner)->dumps, module);
		if (log)
			return log;
	}
	return NULL;
}

static void add_dump(struct jit *jit, struct jit_process *process, const struct module *module)
{
	if (table_find(&process->dumps, module->number))
		return;
	int fd = module_table_fd(jit->sources.modules, module->number);
	fd = fd < 0 ? -1 : fcntl(fd, F_DUPFD_CLOEXEC, 0);
	char *problem =
		fd < 0 ? xstrdup("this jitdump is gone or was replaced; put a copy under --symfs") : NULL;
	table_put(&process->dumps, module->number)->pointer =
		code_logs_add(&jit->logs, module->path, fd, problem);
}

static void apply_mmap(struct jit *jit, const struct sideband *mmap, const struct module *module)
{
	if (module->kind == MODULE_JIT && module->path[0] != '[') {
		// Now is the best chance to see the process, its own /tmp and its map, while they exist.
		struct jit_process *process = process_of(jit, mmap->pid);
		if (module_path_is_jitdump(module->path))
			add_dump(jit, process, module);
		else if (jit->sources.recording->is_live)
			map_of(jit, process, mmap->time);
	} else if (ends_with(module->path, "/libjvm.so")) {
		struct jit_process *process = process_of(jit, mmap->pid);
		uint32_t tid = jit->sources.recording->is_live ? running_thread(jit, mmap->pid) : 0;
		process->jvm_advice = process->jvm_advice ?: xasprintf(NO_JVM_LOG, mmap->pid);
		process->writes_map_on_exit = tid && (proc_file_contains(tid, "cmdline", JVM_OPTION) ||
						      proc_file_contains(tid, "environ", JVM_OPTION));
	}
}

static void apply_fork(struct jit *jit, const struct sideband *fork)
{
	struct jit_process *parent = find_process(jit, fork->task.parent_pid);
	if (!parent || !fork_makes_process(fork))
		return;
	parent->site.users[0] = spaces_user(jit->sources.spaces, parent->site.pid);
	if (parent->ancestor_count == MAX_ANCESTORS) // The oldest generated the most.
		parent = parent->parent;
	parent->references++;
	struct jit_process *child = add_process(jit, fork->pid);
	child->parent = parent;
	child->ancestor_count = parent->ancestor_count + 1;
}

void jit_apply_sideband(struct jit *jit, const struct sideband *record, uint32_t module)
{
	forget_ended_processes(jit, record->time);
	if (module)
		apply_mmap(jit, record, module_table_at(jit->sources.modules, module));
	else if (record->type == PERF_RECORD_FORK)
		apply_fork(jit, record);
}

void jit_apply_note(struct jit *jit, const Note *note)
{
	jit_clocks_apply_note(&jit->logs.clocks, note);
}

// Returns whether the log names the address. If none does, the match is about the first that was searched.
static bool search_log(struct jit *jit, struct code_log *log, const struct jitdump_view *view,
		       uint64_t address, uint64_t time, struct jit_match *match)
{
	if (!log)
		return false;
	uint64_t log_time = code_logs_advance(&jit->logs, log, view, time);
	struct code_found found = code_index_find(
		&log->index, address, view ? jitdump_view_writer(view, &log->position) : 0, log_time);
	if (found.entry) {
		bool is_doubtful = view && log_time == UNKNOWN_JIT_TIME && found.is_reused;
		*match = (struct jit_match){ found.entry, log, is_doubtful ? OTHER_CLOCK : log->problem };
	} else if (!match->log) {
		*match = (struct jit_match){ NULL, log, log->problem ?: NOT_LISTED };
	}
	return found.entry;
}

struct jit_match jit_find(struct jit *jit, uint32_t pid, uint64_t address, uint64_t time)
{
	forget_ended_processes(jit, time);
	struct jit_process *const process = process_of(jit, pid), *owner;
	const struct jitdump_views dumps = spaces_jitdumps(jit->sources.spaces, pid);
	struct jit_match match = { .problem = process->jvm_advice ?: NO_LOG };
	// What a process says of its own code goes before what its ancestors say.
	for (struct jit_process *writer = process; writer; writer = writer->parent) {
		for (const struct jitdump_view *view = dumps.items; view < dumps.items + dumps.count;
		     view++) {
			struct code_log *log = dump_of(process, view->module, &owner);
			if (owner == writer && search_log(jit, log, view, address, time, &match))
				return match;
		}
		if (search_log(jit, map_of(jit, writer, time), NULL, address, time, &match))
			return match;
	}
	return match;
}

// Returns whether the process is still running. It flushes its files just before it goes, so ask this first.
static bool note_if_exited(const struct jit *jit, struct jit_process *process)
{
	process->has_exited =
		process->has_exited || !is_current(jit, process) || !running_thread(jit, process->site.pid);
	return !process->has_exited;
}

static bool is_unflushed(struct jit *jit, struct code_log *log, const struct jitdump_view *view,
			 uint64_t time)
{
	return code_log_is_unflushed(log, code_logs_advance(&jit->logs, log, view, time));
}

static bool dump_is_due(struct jit *jit, struct jit_process *process, const struct jitdump_view *view,
			uint64_t time)
{
	struct jit_process *owner;
	struct code_log *log = dump_of(process, view->module, &owner);
	if (!log || owner->has_exited || !is_unflushed(jit, log, view, time))
		return false;
	bool is_running = note_if_exited(jit, owner);
	log->next_look_time = 0;
	bool is_due = is_unflushed(jit, log, view, time) && is_running;
	log->next_look_time = 0; // Should the sample wait, its lookups must not rely on this reading.
	return is_due;
}

bool jit_names_are_due(struct jit *jit, uint32_t pid, uint64_t time)
{
	struct jit_process *process = jit->sources.recording->is_live ? find_process(jit, pid) : NULL;
	if (!process)
		return false;
	if (process->writes_map_on_exit && !process->has_exited) {
		process->next_search_time = 0;
		if (process->map)
			process->map->next_look_time = 0;
		if (note_if_exited(jit, process))
			return true;
	}
	const struct jitdump_views dumps = spaces_jitdumps(jit->sources.spaces, pid);
	for (size_t i = 0; i < dumps.count; i++)
		if (dump_is_due(jit, process, &dumps.items[i], time))
			return true;
	return false;
}

int jit_describe_log(const struct jit *jit, uint32_t attachment, struct buffer *description)
{
	return code_logs_describe(&jit->logs, attachment, description);
}
