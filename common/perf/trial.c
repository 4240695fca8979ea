#include "common/perf/trial.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/time.h>
#include <sys/wait.h>

#include "common/base/files.h"
#include "common/base/memory.h"

enum { MAX_DEATHS = 8 };

struct trials {
	bool (*attempt)(void *context, size_t index);
	void *context;
	size_t count;
};

// A death here is an answer, so it leaves no core file and no message.
static void prepare_to_die_quietly(void)
{
	static const int fatal[] = { SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGABRT, SIGVTALRM };
	sigset_t set;
	sigemptyset(&set);
	for (size_t i = 0; i < COUNT_OF(fatal); i++) {
		signal(fatal[i], SIG_DFL);
		sigaddset(&set, fatal[i]);
	}
	sigprocmask(SIG_UNBLOCK, &set, NULL);
	prctl(PR_SET_DUMPABLE, 0);
	close(STDERR_FILENO);
}

static void attempt_from(const struct trials *trials, size_t first, int results)
{
	prepare_to_die_quietly();
	for (size_t i = first; i < trials->count; i++) {
		setitimer(ITIMER_VIRTUAL, &(struct itimerval){ .it_value.tv_sec = 1 }, NULL);
		char result = (char)trials->attempt(trials->context, i);
		if (!write_all(results, &result, 1))
			return;
	}
}

// Returns the index of the first attempt that did not return.
static size_t run_child(const struct trials *trials, size_t next, bool *passed)
{
	int ends[2];
	if (pipe2(ends, O_CLOEXEC) < 0)
		return next;
	SCOPED_FD int results = ends[0];
	pid_t child = fork();
	if (!child) {
		attempt_from(trials, next, ends[1]);
		_exit(0);
	}
	close(ends[1]);
	for (char result; next < trials->count && TEMP_FAILURE_RETRY(read(results, &result, 1)) == 1;)
		passed[next++] = result;
	if (child > 0)
		TEMP_FAILURE_RETRY(waitpid(child, NULL, 0));
	return next;
}

void trials_run(bool (*attempt)(void *context, size_t index), void *context, size_t count, bool *passed)
{
	const struct trials trials = { attempt, context, count };
	memset(passed, 0, count * sizeof(*passed));
	for (size_t next = 0, deaths = 0; next < count && deaths < MAX_DEATHS; deaths++)
		next = run_child(&trials, next, passed) + 1;
}
