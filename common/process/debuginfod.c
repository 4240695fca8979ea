#include "common/process/debuginfod.h"

#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include "common/base/error.h"
#include "common/base/files.h"
#include "common/base/memory.h"
#include "common/base/units.h"
#include "common/pool/worker.h"

#define LIBRARY "libdebuginfod.so.1"

enum { DEFAULT_SILENCE_SECONDS = 5, MAX_DOWNLOAD_SECONDS = 120, MAX_BACKGROUND = 4, POLL_MS = 200 };

// What the child tells its parent. It fits one atomic write to a pipe.
struct reply {
	int error; // An errno value, or 0.
	char path[PIPE_BUF - sizeof(int)];
};

struct download {
	pid_t child;
	int reply_fd;
};

static int server_error;                      // Once set, no server is asked again.
static uint64_t patience_ns = NS_PER_SECOND;  // What is left for debuginfod_fetch_briefly.
static pid_t background[MAX_BACKGROUND];      // Children that nobody waits for.
static volatile sig_atomic_t child_must_stop; // In the child.

bool debuginfod_is_configured(void)
{
	const char *urls = getenv("DEBUGINFOD_URLS");
	return urls && urls[strspn(urls, " ")];
}

static const char *file_word(enum debuginfod_file which)
{
	return which == DEBUGINFOD_EXECUTABLE ? "executable" : "debuginfo";
}

// Follows the rules of debuginfod-client-config(7).
static char *cache_directory(void)
{
	const char *chosen = getenv("DEBUGINFOD_CACHE_PATH"), *caches = getenv("XDG_CACHE_HOME");
	const char *home = getenv("HOME") ?: "";
	if (chosen)
		return xstrdup(chosen);
	char *legacy = xasprintf("%s/.debuginfod_client_cache", home);
	if (access(legacy, F_OK) == 0)
		return legacy;
	free(legacy);
	return caches && *caches ? xasprintf("%s/debuginfod_client", caches)
				 : xasprintf("%s/.cache/debuginfod_client", home);
}

static char *cache_path(enum debuginfod_file which, const struct build_id *id)
{
	SCOPED_FREE char *directory = cache_directory();
	return xasprintf("%s/%s/%s", directory, build_id_hex(id).text, file_word(which));
}

// An empty file is the library's note that no server had it, which it believes for ten minutes.
static bool is_cached_miss(const char *path)
{
	struct stat status;
	return stat(path, &status) == 0 && status.st_size == 0;
}

static int open_cached(enum debuginfod_file which, const struct build_id *id)
{
	SCOPED_FREE char *path = cache_path(which, id);
	return is_cached_miss(path) ? -1 : open_regular(path);
}

// The library notes a download that we stopped as a miss, which would hide the file from the next run.
static void forget_miss(enum debuginfod_file which, const struct build_id *id)
{
	SCOPED_FREE char *path = cache_path(which, id);
	if (is_cached_miss(path))
		unlink(path);
}

static unsigned silence_seconds(void)
{
	const char *text = getenv("DEBUGINFOD_TIMEOUT");
	uint64_t seconds;
	if (!text || !parse_count(text, &seconds) || !seconds)
		return DEFAULT_SILENCE_SECONDS;
	return (unsigned)MIN(seconds, MAX_DOWNLOAD_SECONDS);
}

// The first alarm lets the library remove its partial file. The second kills.
static void on_alarm(int signal_number)
{
	(void)signal_number;
	child_must_stop = true;
	alarm(1);
}

static int on_progress(void *client, long done, long total)
{
	(void)client, (void)total;
	static long done_before;
	static uint64_t deadline_ns;
	uint64_t now_ns = clock_ns(CLOCK_MONOTONIC);
	if (!deadline_ns)
		deadline_ns = now_ns + MAX_DOWNLOAD_SECONDS * NS_PER_SECOND;
	if (done > 0 && done != done_before && !child_must_stop && now_ns < deadline_ns)
		alarm(silence_seconds());
	done_before = done;
	return child_must_stop;
}

static struct reply ask_library(enum debuginfod_file which, const struct build_id *id)
{
	void *library = dlopen(LIBRARY, RTLD_LAZY);
	if (!library)
		return (struct reply){ .error = ELIBACC };
	SCOPED_FREE char *finder = xasprintf("debuginfod_find_%s", file_word(which));
	void *(*begin)(void) = dlsym(library, "debuginfod_begin");
	void (*watch)(void *, int (*)(void *, long, long)) = dlsym(library, "debuginfod_set_progressfn");
	int (*find)(void *, const uint8_t *, int, char **) = dlsym(library, finder);
	void *client = begin && watch && find ? begin() : NULL;
	if (!client)
		return (struct reply){ .error = ELIBACC };
	watch(client, on_progress);
	alarm(silence_seconds());
	SCOPED_FREE char *path = NULL;
	int result = find(client, id->bytes, id->size, &path);
	if (result < 0)
		return (struct reply){ .error = child_must_stop ? ETIME : -result };
	struct reply reply = { 0 };
	snprintf(reply.path, sizeof(reply.path), "%s", path);
	return reply;
}

// Holding a pipe or socket of the parent's would hide the parent's death from its other end.
static void keep_only_reply_descriptor(int reply_fd)
{
	dup2(reply_fd, STDOUT_FILENO);
	closefrom(STDERR_FILENO + 1);
	int null = open("/dev/null", O_RDWR | O_CLOEXEC);
	dup2(null, STDIN_FILENO);
	dup2(null, STDERR_FILENO);
}

static _Noreturn void run_child(enum debuginfod_file which, const struct build_id *id, int reply_fd)
{
	struct sigaction action = { .sa_handler = on_alarm, .sa_flags = SA_RESETHAND };
	sigaction(SIGALRM, &action, NULL);
	sigprocmask(SIG_SETMASK, &action.sa_mask, NULL);
	prctl(PR_SET_PDEATHSIG, SIGALRM);
	prctl(PR_SET_NAME, "unspool-fetch");
	keep_only_reply_descriptor(reply_fd);
	struct reply reply = ask_library(which, id);
	if (reply.error == ETIME)
		forget_miss(which, id);
	_exit(write_all(STDOUT_FILENO, &reply, sizeof(reply)) ? EXIT_OK : EXIT_FAILED);
}

static bool start_download(enum debuginfod_file which, const struct build_id *id, struct download *out)
{
	int ends[2];
	if (pipe2(ends, O_CLOEXEC) != 0)
		return false;
	SCOPED_FD int reader = ends[0];
	SCOPED_FD int writer = ends[1];
	pid_t child = fork();
	if (child == 0)
		run_child(which, id, writer);
	if (child > 0)
		*out = (struct download){ child, fd_take(&reader) };
	return child > 0;
}

// Returns whether the child has answered or died. Its own alarms see to it that it does.
static bool await_download(const struct download *download, uint64_t *wait_ns)
{
	struct pollfd ready = { download->reply_fd, POLLIN, 0 };
	while (*wait_ns >= NS_PER_MS) {
		uint64_t start_ns = clock_ns(CLOCK_MONOTONIC);
		int count = poll(&ready, 1, (int)MIN(POLL_MS, *wait_ns / NS_PER_MS));
		uint64_t waited_ns = clock_ns(CLOCK_MONOTONIC) - start_ns;
		*wait_ns -= MIN(*wait_ns, waited_ns);
		worker_progress();
		if (count > 0)
			return true;
	}
	return false;
}

static int explain(int error, struct error *err)
{
	if (error == ENOENT)
		error_set(err, ERROR_FAILED, "debuginfod does not have it");
	else if (error == ETIME)
		error_set(err, ERROR_DAMAGED, "debuginfod timed out (DEBUGINFOD_TIMEOUT allows more time)");
	else if (error == ELIBACC)
		error_set(err, ERROR_DAMAGED, "DEBUGINFOD_URLS is set, but " LIBRARY " is not installed");
	else
		error_set(err, ERROR_DAMAGED, "debuginfod failed: %s", strerror(error));
	return -1;
}

static int finish_download(const struct download *download, struct error *err)
{
	struct reply reply;
	if (read(download->reply_fd, &reply, sizeof(reply)) != sizeof(reply))
		reply = (struct reply){ .error = ETIME };
	close(download->reply_fd);
	waitpid(download->child, NULL, 0);
	if (reply.error && reply.error != ENOENT && reply.error != EFBIG) // Those two concern one file.
		server_error = reply.error;
	if (reply.error)
		return explain(reply.error, err);
	int fd = open_regular(reply.path);
	return fd >= 0 ? fd : explain(errno, err);
}

static pid_t *free_background_slot(void)
{
	for (pid_t *slot = background; slot < background + MAX_BACKGROUND; slot++) {
		if (!*slot || waitpid(*slot, NULL, WNOHANG) != 0) {
			*slot = 0;
			return slot;
		}
	}
	return NULL;
}

static int fetch(enum debuginfod_file which, const struct build_id *id, uint64_t *wait_ns, struct error *err)
{
	if (!debuginfod_is_configured() || !id->size) {
		error_set(err, ERROR_FAILED, "debuginfod needs DEBUGINFOD_URLS and a build id");
		return -1;
	}
	int fd = open_cached(which, id);
	if (fd >= 0)
		return fd;
	if (server_error)
		return explain(server_error, err);
	pid_t *slot = free_background_slot();
	if (slot) {
		struct download download;
		if (!start_download(which, id, &download))
			return explain(errno, err);
		if (await_download(&download, wait_ns))
			return finish_download(&download, err);
		close(download.reply_fd);
		*slot = download.child;
	}
	error_set(err, ERROR_DAMAGED,
		  "debuginfod timed out, as a live recording cannot wait: run 'debuginfod-find %s %s' first",
		  file_word(which), build_id_hex(id).text);
	return -1;
}

int debuginfod_fetch(enum debuginfod_file which, const struct build_id *id, struct error *err)
{
	uint64_t wait_ns = UINT64_MAX;
	return fetch(which, id, &wait_ns, err);
}

int debuginfod_fetch_briefly(enum debuginfod_file which, const struct build_id *id, struct error *err)
{
	return fetch(which, id, &patience_ns, err);
}
