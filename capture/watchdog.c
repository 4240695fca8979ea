#include "capture/watchdog.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <stdbool.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "common/base/memory.h"

enum { GRACE_MS = 1000, CAPTURE_FD = 0, COMMAND_FD = 1 };

static bool wait_for_exit(int pidfd, int timeout_ms)
{
	return poll(&(struct pollfd){ pidfd, POLLIN }, 1, timeout_ms) > 0;
}

static void signal_command(int number)
{
	syscall(SYS_pidfd_send_signal, COMMAND_FD, number, NULL, 0);
}

// It holds no other descriptor, so that whoever reads from capture sees its end at once.
static _Noreturn void keep_watch(int capture, int command)
{
	sigset_t all;
	sigfillset(&all);
	sigprocmask(SIG_SETMASK, &all, NULL);
	prctl(PR_SET_NAME, "unspool-watch");
	dup2(capture, CAPTURE_FD);
	dup2(command, COMMAND_FD);
	closefrom(COMMAND_FD + 1);
	while (!wait_for_exit(CAPTURE_FD, -1))
		continue;
	signal_command(SIGTERM);
	signal_command(SIGCONT);
	if (!wait_for_exit(COMMAND_FD, GRACE_MS))
		signal_command(SIGKILL);
	_exit(0);
}

pid_t watchdog_start(pid_t pid)
{
	SCOPED_FD int capture = (int)syscall(SYS_pidfd_open, getpid(), 0);
	SCOPED_FD int command = (int)syscall(SYS_pidfd_open, pid, 0);
	pid_t watchdog = capture < 0 || command < 0 ? -1 : fork();
	if (!watchdog)
		keep_watch(capture, command);
	return MAX(watchdog, 0);
}

void watchdog_stop(pid_t watchdog)
{
	if (watchdog && kill(watchdog, SIGKILL) == 0)
		TEMP_FAILURE_RETRY(waitpid(watchdog, NULL, 0));
}
