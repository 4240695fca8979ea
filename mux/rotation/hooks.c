#include "mux/rotation/hooks.h"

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

// Returns the shell text for a command. Unless that expands $1, $@ or $* itself, the file goes after its last
// word: behind a comment it would be lost, and behind a semicolon taken for another command.
static char *script_for(const char *command)
{
	const char *end_of_words = command;
	char quote = 0;
	for (const char *at = command; *at; at++) {
		if (!quote && *at == '#' && (at == command || at != end_of_words)) {
			at = strchrnul(at, '\n') - 1;
			continue;
		}
		if (!quote && strchr(" \t\n;&", *at))
			continue;
		if (*at == quote)
			quote = 0;
		else if (!quote && (*at == '\'' || *at == '"'))
			quote = *at;
		else if (quote != '\'' && *at == '\\' && at[1])
			at++;
		else if (quote != '\'' && *at == '$' && strspn(at + 1 + (at[1] == '{'), "1@*"))
			return xstrdup(command);
		end_of_words = at + 1;
	}
	return xasprintf("%.*s \"$1\"", (int)(end_of_words - command), command);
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

static bool start(const char *command, struct hook_job *job)
{
	SCOPED_FREE char *script = script_for(command);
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
