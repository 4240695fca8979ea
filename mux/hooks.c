#include "mux/hooks.h"

#include <fcntl.h>
#include <poll.h>
#include <spawn.h>
#include <string.h>
#include <sys/wait.h>

#include "common/base/log.h"
#include "common/base/units.h"
#include "common/cli/stage.h"

enum { MAX_RUNNING = 64, MAX_JOBS = 4096, WAIT_STEP_MS = 5 };

void hooks_deinit(struct hooks *hooks)
{
	ARRAY_EACH (job, &hooks->jobs)
		free(job->path);
	ARRAY_DEINIT(&hooks->jobs);
}

// Whether the shell would expand $1, $@ or $* somewhere in the command.
static bool uses_its_argument(const char *command)
{
	char quote = 0;
	for (const char *at = command; *at; at++) {
		if (*at == quote)
			quote = 0;
		else if (quote == '\'')
			continue;
		else if (!quote && (*at == '\'' || *at == '"'))
			quote = *at;
		else if (*at == '\\' && at[1])
			at++;
		else if (*at == '$' && strspn(at + 1 + (at[1] == '{'), "1@*"))
			return true;
	}
	return false;
}

// The command gets a session of its own, so that the Ctrl-C which ends a recording spares its last upload.
static int spawn_shell(char *const *argv, pid_t *pid)
{
	posix_spawn_file_actions_t actions;
	posix_spawn_file_actions_init(&actions);
	posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
	sigset_t all, none;
	sigfillset(&all);
	sigemptyset(&none);
	posix_spawnattr_t attributes;
	posix_spawnattr_init(&attributes);
	posix_spawnattr_setsigdefault(&attributes, &all);
	posix_spawnattr_setsigmask(&attributes, &none);
	posix_spawnattr_setflags(&attributes,
				 POSIX_SPAWN_SETSID | POSIX_SPAWN_SETSIGDEF | POSIX_SPAWN_SETSIGMASK);
	int code = posix_spawn(pid, "/bin/sh", &actions, &attributes, argv, environ);
	posix_spawnattr_destroy(&attributes);
	posix_spawn_file_actions_destroy(&actions);
	return code;
}

// Behind a closing newline, semicolon or ampersand the file would be taken for another command.
static char *with_argument(const char *command)
{
	size_t length = strlen(command);
	while (length > 1 && strchr(" \t\n;&", command[length - 1]) && command[length - 2] != '\\')
		length--;
	return xasprintf("%.*s \"$1\"", (int)length, command);
}

static bool start(const char *command, struct hook_job *job)
{
	SCOPED_FREE char *script = uses_its_argument(command) ? xstrdup(command) : with_argument(command);
	SCOPED_FREE char *argument = xasprintf("%s%s", job->path[0] == '-' ? "./" : "", job->path);
	int code = spawn_shell((char *[]){ "sh", "-c", script, "on-rotate", argument, NULL }, &job->pid);
	if (code)
		log_warning("cannot run the --on-rotate command for %s: %s", job->path, strerror(code));
	return !code;
}

static bool is_running(const struct hook_job *job)
{
	int status = 0;
	if (waitpid(job->pid, &status, WNOHANG) == 0)
		return true;
	if (status)
		log_warning("the --on-rotate command failed for %s: %s %d", job->path,
			    WIFEXITED(status) ? "exit status" : "signal",
			    WIFEXITED(status) ? WEXITSTATUS(status) : WTERMSIG(status));
	return false;
}

bool hooks_poll(struct hooks *hooks)
{
	size_t kept = 0;
	ARRAY_EACH (job, &hooks->jobs) {
		if (job->pid ? is_running(job) : kept >= MAX_RUNNING || start(hooks->command, job))
			hooks->jobs.items[kept++] = *job;
		else
			free(job->path);
	}
	bool has_any_ended = kept < hooks->jobs.count;
	hooks->jobs.count = kept;
	return has_any_ended;
}

void hooks_run(struct hooks *hooks, const char *path)
{
	if (!hooks->command)
		return;
	if (hooks->jobs.count < MAX_JOBS)
		ARRAY_PUSH(&hooks->jobs, { xstrdup(path) });
	else
		log_warning("skipped the --on-rotate command for %s: %d earlier ones are unfinished", path,
			    MAX_JOBS);
	hooks_poll(hooks);
}

bool hooks_need_file(const struct hooks *hooks, const char *path)
{
	ARRAY_EACH (job, &hooks->jobs)
		if (!strcmp(job->path, path))
			return true;
	return false;
}

void hooks_finish(struct hooks *hooks, uint64_t patience_ns)
{
	uint64_t last_progress = clock_ns(CLOCK_MONOTONIC);
	while (hooks->jobs.count && !stage_interrupted &&
	       clock_ns(CLOCK_MONOTONIC) - last_progress < patience_ns) {
		poll(NULL, 0, WAIT_STEP_MS);
		if (hooks_poll(hooks))
			last_progress = clock_ns(CLOCK_MONOTONIC);
	}
	size_t running = MIN(hooks->jobs.count, MAX_RUNNING);
	if (running)
		log_notice("--on-rotate commands left running in the background: %zu", running);
	if (hooks->jobs.count > running)
		log_warning("the --on-rotate command was not run for %s and the files after it",
			    hooks->jobs.items[running].path);
}
