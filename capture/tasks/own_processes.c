#include "capture/tasks/own_processes.h"

#include "capture/tasks/proc.h"
#include "common/base/text.h"

bool has_our_name(const char *comm)
{
	return starts_with(comm, "unspool");
}

bool is_own_stage(uint32_t pid, uint32_t parent_pid, const char *comm)
{
	if (!has_our_name(comm))
		return pid == (uint32_t)getpid();
	uint32_t our_parent = (uint32_t)getppid();
	return pid == our_parent || parent_pid == our_parent;
}

void list_own_threads(number_list *tids)
{
	SCOPED_NUMBERS number_list pids = { 0 };
	proc_list_processes(&pids);
	struct proc_status status;
	ARRAY_EACH (pid, &pids)
		if (proc_read_status(*pid, &status) && is_own_stage(*pid, status.parent_pid, status.comm))
			proc_list_threads(*pid, tids);
}
