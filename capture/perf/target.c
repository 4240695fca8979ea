#include "capture/perf/target.h"

#include <errno.h>
#include <fcntl.h>

#include "capture/perf/attachment.h"
#include "capture/tasks/proc.h"
#include "capture/tasks/selection.h"
#include "common/base/log.h"
#include "common/stream/warnings.h"
#include "common/system/mounts.h"
#include "common/system/perf_access.h"

static bool is_alive(uint32_t id, bool is_whole_process)
{
	struct proc_status status;
	return proc_read_status(id, &status) &&
	       (!status.is_zombie || (is_whole_process && status.thread_count > 1));
}

static bool add_task(struct target *target, uint32_t id, bool is_whole_process)
{
	uint32_t pid;
	if (!is_alive(id, is_whole_process) || !proc_read_pid(id, &pid))
		return false;
	if (number_list_has(&target->running_pids, pid))
		return true;
	ARRAY_PUSH(&target->running_pids, pid);
	if (is_whole_process)
		ARRAY_PUSH(&target->whole_pids, pid);
	SCOPED_NUMBERS number_list tids = { 0 };
	proc_list_threads(pid, &tids);
	ARRAY_EACH (tid, &tids) {
		bool is_sampled = is_whole_process || number_list_has(&target->options->tids, *tid);
		ARRAY_PUSH(&target->threads,
			   { *tid, is_sampled, is_whole_process && !target->options->no_inherit });
	}
	return true;
}

// Adds to `missing` a phrase for those that do not exist.
static void add_tasks(struct target *target, const number_list *ids, bool are_processes,
		      struct buffer *missing)
{
	bool is_first = true;
	ARRAY_EACH (id, ids) {
		if (add_task(target, *id, are_processes))
			continue;
		if (is_first)
			buffer_printf(missing, "%sno %s", missing->size ? " and " : "",
				      are_processes ? "process" : "thread");
		buffer_printf(missing, "%s %u", is_first ? "" : ",", *id);
		is_first = false;
	}
}

static void add_matches(struct target *target, bool may_profile_others)
{
	SCOPED_NUMBERS number_list pids = { 0 };
	selection_list_matches(target->options, &pids);
	size_t denied = 0;
	ARRAY_EACH (pid, &pids) {
		if (may_profile_others || proc_may_profile(*pid))
			add_task(target, *pid, true);
		else
			denied++;
	}
	if (denied)
		warning_raise(
			WARNING_TARGET_LEFT_OUT,
			"%zu of the %zu matching processes are left out, since this user may not profile them; run as root",
			denied, pids.count);
}

static void find_descendants(struct target *target)
{
	SCOPED_NUMBERS number_list pids = { 0 };
	if (target->whole_pids.count)
		selection_list_descendants(&target->whole_pids, &pids);
	ARRAY_EACH (pid, &pids) {
		if (target->options->descendants)
			add_task(target, *pid, true);
		else
			ARRAY_PUSH(&target->omitted_children, *pid);
	}
}

static bool add_running_tasks(struct target *target, const struct plan *plan, struct error *err)
{
	const struct capture_options *options = target->options;
	if (options->cgroup)
		return fail_misuse(err, "-G cannot be combined with -p, -t, -u or --name");
	if (options->all_cpus)
		log_warning("-p, -t, -u and --name override -a");
	SCOPED_BUFFER struct buffer missing = { 0 };
	add_tasks(target, &options->pids, true, &missing);
	bool matches = capture_options_match_processes(options);
	if (matches)
		add_matches(target, attachment_may_sample_cpus(options, plan));
	find_descendants(target);
	add_tasks(target, &options->tids, false, &missing);
	if (!attachment_choose(target, plan, err))
		return false;
	if (!target->threads.count && !target_takes_newcomers(target))
		return matches ? fail(err, "no process that can be profiled matches -u or --name")
			       : fail(err, "there is %s", buffer_text(&missing));
	if (missing.size)
		warning_raise(WARNING_TARGET_LEFT_OUT, "there is %s; recording the others",
			      buffer_text(&missing));
	if (!target->threads.count)
		log_notice("no process matches yet; waiting for one to start");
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

static bool check_cpus(const struct target *target, struct error *err)
{
	ARRAY_EACH (cpu, &target->options->cpus)
		if (!number_list_has(&target->cpus.online, *cpu))
			return fail_misuse(err, "-C: CPU %u is not online", *cpu);
	return true;
}

bool target_init(struct target *target, const struct capture_options *options, const struct plan *plan,
		 const struct command *command, struct error *err)
{
	target->options = options;
	cpu_sets_read(&target->cpus);
	bool matches = capture_options_match_processes(options);
	if (options->descendants && !options->pids.count && !matches)
		return fail_misuse(
			err,
			"--descendants needs -p, -u or --name; a command's descendants are always recorded");
	if (!check_cpus(target, err) || !perf_access_check(ACCESS_OWN_PROCESSES, err))
		return false;
	if (options->pids.count || options->tids.count || matches)
		return add_running_tasks(target, plan, err);
	if (command->pid && !options->all_cpus && !options->cpus.count && !options->cgroup) {
		target->starts_at_exec = true;
		ARRAY_PUSH(&target->threads,
			   { (uint32_t)command->pid, .is_sampled = true, .inherits = !options->no_inherit });
		return true;
	}
	target->is_system_wide = target->samples_cpus = target->follows_cpus = true;
	return perf_access_check(ACCESS_WHOLE_SYSTEM, err) &&
	       (!options->cgroup || open_cgroup(target, options->cgroup, err));
}

void target_deinit(struct target *target)
{
	fd_release(&target->cgroup_fd);
	cpu_sets_deinit(&target->cpus);
	number_list_deinit(&target->whole_pids);
	number_list_deinit(&target->running_pids);
	number_list_deinit(&target->omitted_children);
	ARRAY_DEINIT(&target->threads);
}

bool target_has_gone(const struct target *target)
{
	if (!target->running_pids.count || target_takes_newcomers(target))
		return false;
	ARRAY_EACH (pid, &target->whole_pids)
		if (is_alive(*pid, true))
			return false;
	ARRAY_EACH (tid, &target->options->tids)
		if (is_alive(*tid, false))
			return false;
	return true;
}
