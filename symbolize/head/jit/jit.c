#include "symbolize/head/jit/jit.h"

#include <fcntl.h>

#include "common/base/error.h"
#include "common/base/files.h"
#include "common/base/text.h"
#include "common/base/units.h"
#include "common/process/finder.h"
#include "symbolize/head/jit/map_site.h"

#define NO_NAMES                                                                                     \
	"generated code with no perf map or jitdump; run node with --perf-basic-prof, or java with " \
	"-XX:+UnlockDiagnosticVMOptions -XX:+DumpPerfMapAtExit"
#define NOT_LISTED "the file lists no code at some sampled addresses"
#define OTHER_CLOCK \
	"code was replaced, but the recording's clock is not the jitdump's, so the newest names are used; record with -k monotonic"
#define JVM_OPTION "-XX:+DumpPerfMapAtExit"

// In record time.
#define REREAD_NS NS_PER_MS
#define SWEEP_NS NS_PER_SECOND

struct jit_process {
	uint64_t image;
	struct map_site site;
	struct code_log dump, map;
	size_t name_bytes; // Its part of the total.
	uint64_t reread_time;
	bool writes_map_on_exit;
	bool has_exited;
};

struct jit {
	const struct spaces *spaces;
	struct module_table *modules;
	const char *symfs;
	bool is_live, is_this_kernel, is_other_machine;
	bool is_on_monotonic;      // The recording's clock is that of jitdump files.
	bool knows_monotonic;      // Or it can be converted.
	uint64_t monotonic_offset; // Added to a record's time; it may wrap.
	uint64_t sweep_time;
	size_t name_bytes, max_name_bytes;
	struct table processes;
};

struct jit *jit_create(const struct recording *recording, const struct spaces *spaces,
		       struct module_table *modules, const char *symfs, bool is_live, size_t max_name_bytes)
{
	struct jit *jit = xcalloc(1, sizeof(*jit));
	*jit = (struct jit){ spaces, modules, symfs, is_live, recording_is_from_this_kernel(recording) };
	jit->max_name_bytes = max_name_bytes;
	jit->is_other_machine = !jit->is_this_kernel && recording_text(recording, FEATURE_HOSTNAME);
	ARRAY_EACH (event, &recording->events)
		jit->is_on_monotonic |= event->attr.use_clockid && event->attr.clockid == CLOCK_MONOTONIC;
	jit->knows_monotonic = jit->is_on_monotonic;
	return jit;
}

static void free_process(struct jit *jit, struct jit_process *process)
{
	jit->name_bytes -= process->name_bytes;
	map_site_deinit(&process->site);
	code_log_deinit(&process->dump);
	code_log_deinit(&process->map);
	free(process);
}

void jit_destroy(struct jit *jit)
{
	TABLE_EACH (entry, &jit->processes)
		free_process(jit, entry->pointer);
	table_deinit(&jit->processes);
	free(jit);
}

static bool is_current(const struct jit *jit, const struct jit_process *process)
{
	return process->image == spaces_image(jit->spaces, process->site.pid);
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
			free_process(jit, entry->pointer);
	}
	table_deinit(&jit->processes);
	jit->processes = kept;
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
	const char *name = spaces_thread_name(jit->spaces, pid);
	bool is_same = jit->is_live ? !jit->is_other_machine
				    : jit->is_this_kernel && name && proc_file_contains(pid, "comm", name);
	return is_same ? find_live_thread(pid, pid) : 0;
}

static struct jit_process *process_of(struct jit *jit, uint32_t pid)
{
	struct table_entry *entry = table_put(&jit->processes, pid);
	if (entry->pointer && is_current(jit, entry->pointer))
		return entry->pointer;
	if (entry->pointer)
		free_process(jit, entry->pointer);
	struct jit_process *process = entry->pointer = xcalloc(1, sizeof(*process));
	*process = (struct jit_process){ .image = spaces_image(jit->spaces, pid),
					 .site = { .pid = pid,
						   .inner_pid = pid,
						   .users = { UINT32_MAX, UINT32_MAX },
						   .own_tmp = -1,
						   .may_be_our_tmp = !jit->is_other_machine,
						   .symfs = jit->symfs },
					 .dump = CODE_LOG_INIT,
					 .map = CODE_LOG_INIT };
	uint32_t tid = running_thread(jit, pid);
	if (tid)
		map_site_inspect(&process->site, tid);
	return process;
}

static void start_jitdump(struct jit *jit, struct jit_process *process, const struct module *module)
{
	if (process->dump.fd >= 0 && !strcmp(process->dump.module.path, module->path))
		return;
	int fd = module_table_fd(jit->modules, module->number);
	fd = fd < 0 ? -1 : fcntl(fd, F_DUPFD_CLOEXEC, 0);
	code_log_start(&process->dump, module->path, fd,
		       fd < 0 ? xstrdup("this jitdump is gone or was replaced; put a copy under --symfs")
			      : NULL);
	process->reread_time = 0;
}

void jit_apply_mmap(struct jit *jit, const struct sideband *mmap, uint32_t module_number)
{
	forget_ended_processes(jit, mmap->time);
	const struct module *module = module_table_at(jit->modules, module_number);
	if (module->kind == MODULE_JIT && module->path[0] != '[') {
		// Now is the best chance to see the process, and its own /tmp, while they exist.
		struct jit_process *process = process_of(jit, mmap->pid);
		if (module_path_is_jitdump(module->path))
			start_jitdump(jit, process, module);
	} else if (jit->is_live && ends_with(module->path, "/libjvm.so")) {
		uint32_t tid = running_thread(jit, mmap->pid);
		process_of(jit, mmap->pid)->writes_map_on_exit =
			proc_file_contains(tid, "cmdline", JVM_OPTION) ||
			proc_file_contains(tid, "environ", JVM_OPTION);
	}
}

void jit_apply_note(struct jit *jit, const Note *note)
{
	if (note->body_case == UNSPOOL__NOTE__BODY_CLOCKS && note->has_time && note->clocks->has_monotonic &&
	    !jit->is_on_monotonic) {
		jit->knows_monotonic = true;
		jit->monotonic_offset = note->clocks->monotonic - note->time;
	}
}

// Brings the total up to date with the process, and returns how much more the names may take.
static size_t count_names(struct jit *jit, struct jit_process *process)
{
	jit->name_bytes -= process->name_bytes;
	process->name_bytes = process->dump.map.bytes + process->map.map.bytes;
	jit->name_bytes += process->name_bytes;
	return jit->max_name_bytes - MIN(jit->name_bytes, jit->max_name_bytes);
}

static void catch_up(struct jit *jit, struct jit_process *process, uint64_t time)
{
	bool look_again = time >= process->reread_time;
	if (look_again) {
		process->reread_time = time + REREAD_NS;
		process->site.users[0] = spaces_user(jit->spaces, process->site.pid);
		if (!process->map.module.path)
			map_site_open(&process->site, &process->map);
	}
	code_log_advance(&process->dump, jit->knows_monotonic ? time + jit->monotonic_offset : UINT64_MAX,
			 look_again, count_names(jit, process));
	code_log_advance(&process->map, UINT64_MAX, look_again, count_names(jit, process));
	count_names(jit, process);
}

struct code_match jit_find(struct jit *jit, uint32_t pid, uint64_t address, uint64_t time)
{
	static const struct module nameless = { .kind = MODULE_JIT, .path = "[jit]" };
	forget_ended_processes(jit, time);
	struct jit_process *process = process_of(jit, pid);
	catch_up(jit, process, time);
	const struct code_log *dump = &process->dump, *map = &process->map;
	struct code *code = code_map_find(&dump->map, address);
	if (code) {
		bool is_timed = jit->knows_monotonic && !dump->jitdump.has_cpu_timestamps;
		return (struct code_match){ code, &dump->module,
					    !is_timed && dump->map.was_overwritten ? OTHER_CLOCK
										   : dump->problem };
	}
	code = code_map_find(&map->map, address);
	if (code)
		return (struct code_match){ code, &map->module, map->problem };
	const struct code_log *log = dump->module.path ? dump : map;
	if (!log->module.path)
		return (struct code_match){ NULL, &nameless, NO_NAMES };
	return (struct code_match){ NULL, &log->module, log->problem ?: NOT_LISTED };
}

bool jit_names_are_due(struct jit *jit, uint32_t pid, uint64_t time)
{
	struct jit_process *process = jit->is_live ? table_pointer(&jit->processes, pid) : NULL;
	if (!process || process->has_exited || !is_current(jit, process))
		return false;
	if (!process->writes_map_on_exit) {
		if (process->dump.fd < 0)
			return false;
		catch_up(jit, process, time);
		if (!code_log_is_unflushed(&process->dump))
			return false;
	}
	// In this order, since a process flushes its files just before it goes.
	process->has_exited = !running_thread(jit, pid);
	process->reread_time = 0;
	catch_up(jit, process, time);
	process->reread_time = 0; // Should the sample wait, its lookups must not rely on this reading.
	return !process->has_exited && (process->writes_map_on_exit || code_log_is_unflushed(&process->dump));
}
