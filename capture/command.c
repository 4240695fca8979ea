#include "capture/command.h"

#include <errno.h>
#include <signal.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include "capture/watchdog.h"
#include "common/base/error.h"
#include "common/base/memory.h"
#include "common/base/units.h"

#define TIMEOUT_NS (500 * NS_PER_MS)

static void restore_signals(void)
{
	for (int number = 1; number < NSIG; number++) {
		bool was_ignored = signal(number, SIG_DFL) == SIG_IGN;
		if (number == SIGHUP && was_ignored)
			signal(SIGHUP, SIG_IGN); // By nohup, which is meant for the command too.
	}
	sigset_t none;
	sigemptyset(&none);
	sigprocmask(SIG_SETMASK, &none, NULL);
}

static _Noreturn void become_command(const char *const *argv, int start_socket, bool divert_output)
{
	restore_signals();
	if (divert_output)
		dup2(STDERR_FILENO, STDOUT_FILENO);
	char go;
	if (TEMP_FAILURE_RETRY(read(start_socket, &go, 1)) == 1) {
		execvp(argv[0], (char *const *)argv);
		int cause = errno;
		send(start_socket, &cause, sizeof(cause), MSG_NOSIGNAL);
	}
	_exit(EXIT_FAILED);
}

bool command_prepare(struct command *command, const char *const *argv, bool divert_output, struct error *err)
{
	int ends[2];
	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) < 0)
		return fail(err, "cannot run %s: %s", argv[0], strerror(errno));
	SCOPED_FD int ours = ends[0];
	SCOPED_FD int theirs = ends[1];
	pid_t pid = fork();
	if (pid < 0)
		return fail(err, "cannot run %s: %s", argv[0], strerror(errno));
	if (!pid) {
		close(ours);
		become_command(argv, theirs, divert_output);
	}
	*command = (struct command){ .argv = argv, .pid = pid, .start_socket = fd_take(&ours) };
	command->watchdog = watchdog_start(pid);
	return true;
}

bool command_release(struct command *command, struct error *err)
{
	SCOPED_FD int start_socket = fd_take(&command->start_socket);
	int cause = 0;
	// If a signal has killed the child meanwhile, that shows as its status.
	send(start_socket, "", 1, MSG_NOSIGNAL);
	if (TEMP_FAILURE_RETRY(read(start_socket, &cause, sizeof(cause))) == sizeof(cause))
		return fail(err, "cannot run %s: %s", command->argv[0], strerror(cause));
	return true;
}

bool command_has_exited(struct command *command)
{
	int status;
	if (command->pid && !command->has_exited && waitpid(command->pid, &status, WNOHANG) == command->pid) {
		command->has_exited = true;
		command->exit_status = WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
	}
	return command->has_exited;
}

void command_stop(struct command *command, int signal_number)
{
	if (!command->pid || command_has_exited(command))
		return;
	if (signal_number)
		kill(command->pid, signal_number);
	kill(command->pid, SIGCONT);
}

void command_finish(struct command *command)
{
	fd_release(&command->start_socket);
	command->start_socket = -1;
	uint64_t deadline = clock_ns(CLOCK_MONOTONIC) + TIMEOUT_NS;
	while (command->pid && !command_has_exited(command) && clock_ns(CLOCK_MONOTONIC) < deadline)
		nanosleep(&(struct timespec){ .tv_nsec = NS_PER_MS }, NULL);
	watchdog_stop(command->watchdog);
	command->pid = command->watchdog = 0;
}
