// The profiled command. It is forked early, so that it inherits nothing that capture changes about itself,
// and waits before its exec until the events are attached.
#pragma once

#include <stdbool.h>
#include <sys/types.h>

struct error;

struct command {
	const char *const *argv;
	pid_t pid;        // 0 if there is none.
	int start_socket; // A socket: a byte lets the child go on, and it answers with errno if exec fails.
	pid_t watchdog;   // 0 if there is none.
	bool has_exited;
	int exit_status; // 128 plus the signal if it was killed.
};

#define NO_COMMAND ((struct command){ .start_socket = -1 })

// With `divert_output`, its standard output goes to standard error.
bool command_prepare(struct command *command, const char *const *argv, bool divert_output, struct error *err);

// Returns when the exec has succeeded or failed.
bool command_release(struct command *command, struct error *err);

// Never waits. False if there is no command.
bool command_has_exited(struct command *command);

// Sends the signal, unless it is 0, to a command that still runs, and continues it if it is stopped.
void command_stop(struct command *command, int signal_number);

// Waits briefly for its end. One that was never released ends without running.
void command_finish(struct command *command);
