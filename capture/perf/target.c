#include "capture/perf/target.h"

#include <errno.h>
#include <fcntl.h>

#include "capture/tasks/proc.h"
#include "common/base/log.h"
#include "common/system/mounts.h"
#include "common/system/perf_access.h"

static bool is_alive(uint32_t id, bool is_whole_process)
{
	struct proc_status status;
	return proc_read_status(id, &status) &&
	       (!status.is_zombie || (is_whole_process && status.thread_count > 1));
}

static bool add_process(struct target *target, uint32_t id, bool is_whole_process, struct error *err)
{
	uint32_t pid;
	if (!is_alive(id, is_whole_process) || !proc_read_pid(id, &pid))
		return fail(err, "there is no %s %u", is_whole_process ? "process" : "thread", id);
	if (number_list_has(&target->running_pids, pid))
		return true;
	ARRAY_PUSH(&target->running_pids, pid);
	SCOPED_NUMBERS number_list tids = { 0 };
	proc_list_threads(pid, &tids);
	ARRAY_EACH (tid, &tids) {
		bool is_sampled = is_whole_process || number_list_has(&target->options->tids, *tid);
		ARRAY_PUSH(&target->threads, { *tid, is_sampled, is_whole_process });
	}
	return true;
}

static bool add_running_tasks(struct target *target, struct error *err)
{
	const struct capture_options *options = target->options;
	if (options->cgroup)
		return fail_misuse(err, "-G cannot be combined with -p or -t");
	if (options->all_cpus)
		log_warning("-p and -t override -a");
	ARRAY_EACH (pid, &options->pids)
		if (!add_process(target, *pid, true, err))
			return false;
	ARRAY_EACH (tid, &options->tids)
		if (!add_process(target, *tid, false, err))
			return false;
	return true;
}

static bool open_cgroup(struct target *target, const char *name, struct error *err)
{
	// The perf_event controller belongs to the unified hierarchy unless an older one has claimed it.
	SCOPED_FREE char *root =
		find_mount_point("cgroup", "perf_event") ?: find_mount_point("cgroup2", NULL);
	if (!root)
		return fail(err, "-G needs a mounted cgroup file system, and there is none");
	bool is_full_path = !strncmp(name, root, strlen(root));
	SCOPED_FREE char *path =
		is_full_path ? xstrdup(name) : xasprintf("%s/%s", root, name + (*name == '/'));
	target->cgroup_fd = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	return target->cgroup_fd >= 0 || fail(err, "cannot open the cgroup %s: %s", path, strerror(errno));
}

static bool find_cpus(struct target *target, struct error *err)
{
	if (!number_list_read("/sys/devices/system/cpu/online", &target->online_cpus))
		for (long cpu = 0; cpu < sysconf(_SC_NPROCESSORS_ONLN); cpu++)
			ARRAY_PUSH(&target->online_cpus, (uint32_t)cpu);
	ARRAY_EACH (cpu, &target->options->cpus)
		if (!number_list_has(&target->online_cpus, *cpu))
			return fail_misuse(err, "-C: CPU %u is not online", *cpu);
	return true;
}

bool target_init(struct target *target, const struct capture_options *options, const struct command *command,
		 struct error *err)
{
	target->options = options;
	if (!find_cpus(target, err) || !perf_access_check(ACCESS_OWN_PROCESSES, err))
		return false;
	if (options->pids.count || options->tids.count)
		return add_running_tasks(target, err);
	if (command->pid && !options->all_cpus && !options->cpus.count && !options->cgroup) {
		target->starts_at_exec = true;
		ARRAY_PUSH(&target->threads,
			   { (uint32_t)command->pid, .is_sampled = true, .inherits = true });
		return true;
	}
	target->is_system_wide = true;
	return perf_access_check(ACCESS_WHOLE_SYSTEM, err) &&
	       (!options->cgroup || open_cgroup(target, options->cgroup, err));
}

void target_deinit(struct target *target)
{
	fd_release(&target->cgroup_fd);
	number_list_deinit(&target->online_cpus);
	number_list_deinit(&target->running_pids);
	ARRAY_DEINIT(&target->threads);
}

bool target_has_gone(const struct target *target)
{
	ARRAY_EACH (pid, &target->options->pids)
		if (is_alive(*pid, true))
			return false;
	ARRAY_EACH (tid, &target->options->tids)
		if (is_alive(*tid, false))
			return false;
	return target->running_pids.count != 0;
}
