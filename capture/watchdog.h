// Ends the command if capture is killed. PR_SET_PDEATHSIG would not do: it also fires at a clean exit, which
// leaves the command time to shut down, and it is lost when the command changes its user.
#pragma once

#include <sys/types.h>

// Forks a process that waits for ours to die, and then sends `pid` SIGTERM, and a second later SIGKILL.
// Returns its id, or 0 if that cannot be done here. Call it while `pid` is a child that has not been reaped.
pid_t watchdog_start(pid_t pid);

// Dismisses it, leaving the command alone.
void watchdog_stop(pid_t watchdog);
