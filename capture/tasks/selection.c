#include "capture/tasks/selection.h"

#include "capture/tasks/own_processes.h"
#include "capture/tasks/proc.h"
#include "common/base/text.h"

// The kernel names a process by the last part of its program's path, and keeps only the start of that. Other
// names may hold a slash, as kworker/0:1 does.
static bool is_named(const char *comm, const char *name)
{
	bool is_path = name[0] == '/' || name[0] == '.';
	return !strncmp(is_path ? base_name(name) : name, comm, COMM_BYTES - 1);
}

static bool has_wanted_name(const struct capture_options *options, const char *comm)
{
	ARRAY_EACH (name, &options->names)
		if (is_named(comm, *name))
			return true;
	return !options->names.count && !has_our_name(comm);
}

bool selection_matches(const struct capture_options *options, uint32_t pid, const char *comm)
{
	uint32_t uid;
	return pid != (uint32_t)getpid() && has_wanted_name(options, comm) &&
	       (!options->has_uid || (proc_read_uid(pid, &uid) && uid == options->uid));
}

void selection_list_matches(const struct capture_options *options, number_list *pids)
{
	SCOPED_NUMBERS number_list all = { 0 };
	proc_list_processes(&all);
	ARRAY_EACH (pid, &all) {
		SCOPED_FREE char *comm = proc_read_comm(*pid);
		if (comm && selection_matches(options, *pid, comm))
			ARRAY_PUSH(pids, *pid);
	}
}

void selection_list_descendants(const number_list *ancestors, number_list *pids)
{
	SCOPED_NUMBERS number_list all = { 0 };
	proc_list_processes(&all);
	SCOPED(table_deinit) struct table parents = { 0 };
	struct proc_status status;
	ARRAY_EACH (pid, &all)
		if (proc_read_status(*pid, &status) && !is_own_stage(*pid, status.parent_pid, status.comm))
			table_put(&parents, *pid)->number = status.parent_pid;
	SCOPED(table_deinit) struct table roots = { 0 };
	ARRAY_EACH (pid, ancestors)
		table_put(&roots, *pid);
	ARRAY_EACH (pid, &all) {
		// The count of steps bounds the walk, since ids that were reused meanwhile could form a
		// cycle.
		uint64_t at = *pid;
		const struct table_entry *link;
		for (size_t steps = 0;
		     steps < all.count && !table_find(&roots, at) && (link = table_find(&parents, at));
		     steps++)
			at = link->number;
		if (at != *pid && table_find(&roots, at))
			ARRAY_PUSH(pids, *pid);
	}
}
