// unspool-fetch: downloads files from debuginfod servers for the head that started it (see
// common/process/debuginfod.h). It is a program of its own so that no other has to load libdebuginfod and the
// thirty libraries behind it. Each download runs in a child process.
#include <elfutils/debuginfod.h>
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include "common/base/error.h"
#include "common/base/memory.h"
#include "common/base/units.h"
#include "common/ipc/descriptors.h"
#include "common/process/debuginfod.h"
#include "common/system/confinement.h"

enum { DEFAULT_SILENCE_SECONDS = 5, MAX_DOWNLOAD_SECONDS = 120, MAX_LIVE_DOWNLOADS = 4 };

// An errno value, shared with the children. Once it is set, no server is asked again.
static volatile sig_atomic_t *server_error;
static uint64_t silence_seconds, deadline_ns;
static volatile sig_atomic_t must_stop;

static int on_progress(debuginfod_client *client, long done, long total)
{
	(void)client, (void)total;
	static long done_before;
	if (done > 0 && done != done_before && !must_stop && clock_ns(CLOCK_MONOTONIC) < deadline_ns)
		alarm((unsigned)silence_seconds);
	done_before = done;
	return must_stop;
}

// The library cannot be asked to look only in its cache, so this follows debuginfod-client-config(7).
static char *cache_path(const struct download_request *request)
{
	const char *chosen = getenv(DEBUGINFOD_CACHE_PATH_ENV_VAR), *caches = getenv("XDG_CACHE_HOME");
	SCOPED_FREE char *legacy = xasprintf("%s/.debuginfod_client_cache", getenv("HOME") ?: "");
	SCOPED_FREE char *usual = xasprintf("%s%s/debuginfod_client", caches ?: getenv("HOME") ?: "", caches ? "" : "/.cache");
	const char *folder = access(legacy, F_OK) == 0 ? legacy : usual;
	return xasprintf("%s/%s/%s", chosen ?: folder, build_id_hex(&request->build_id).text,
			 request->is_executable ? "executable" : "debuginfo");
}

static int open_cached(const char *path)
{
	int fd = open(path, O_RDONLY | O_CLOEXEC);
	return fd < 0 ? -errno : fd;
}

// `result` is a descriptor, which is closed, or a negative errno value.
static void send_reply(int socket, const struct download_request *request, int result)
{
	struct file_reply reply = { result >= 0         ? FILE_OPENED
				    : result == -ENOENT ? FILE_NONE
							: FILE_REFUSED,
				    true, "from debuginfod" };
	if (result == -ETIME)
		strcpy(reply.text, "debuginfod timed out (DEBUGINFOD_TIMEOUT allows more time)");
	else if (result == -EINPROGRESS)
		snprintf(
			reply.text, sizeof(reply.text),
			"debuginfod timed out, as a live recording cannot wait: run 'debuginfod-find debuginfo %s' first",
			build_id_hex(&request->build_id).text);
	else if (result < 0)
		snprintf(reply.text, sizeof(reply.text), "debuginfod failed: %s", strerror(-result));
	send_with_fds(socket, &reply, sizeof(reply), &result, result >= 0);
	fd_release(&result);
}

// What a child is downloading, for its signal handler.
static struct {
	int socket;
	const struct download_request *request;
	const char *cached;
} current;

static _Noreturn void give_up(void)
{
	// The library records a miss there, which would hide the file from the next run.
	unlink(current.cached);
	send_reply(current.socket, current.request, -ETIME);
	_exit(EXIT_OK);
}

// The first alarm lets the library remove its partial file. The second does not wait for it.
static void on_alarm(int signal_number)
{
	(void)signal_number;
	if (must_stop)
		give_up();
	must_stop = true;
	*server_error = ETIME;
	alarm(1);
}

static _Noreturn void download(int socket, const struct download_request *request, const char *cached)
{
	current = (typeof(current)){ socket, request, cached };
	sigaction(SIGALRM, &(struct sigaction){ .sa_handler = on_alarm }, NULL);
	prctl(PR_SET_PDEATHSIG, SIGALRM);
	deadline_ns = clock_ns(CLOCK_MONOTONIC) + MAX_DOWNLOAD_SECONDS * NS_PER_SECOND;
	alarm((unsigned)silence_seconds);
	debuginfod_client *client = debuginfod_begin();
	if (!client)
		_exit(EXIT_FAILED);
	debuginfod_set_progressfn(client, on_progress);
	char *path;
	int result = (request->is_executable ? debuginfod_find_executable : debuginfod_find_debuginfo)(
		client, request->build_id.bytes, request->build_id.size, &path);
	if (result < 0 && must_stop)
		give_up();
	// The library's descriptor is open for writing, which a worker must not be able to do.
	if (result >= 0)
		result = open_cached(path);
	if (result < 0 && result != -ENOENT && result != -EFBIG) // Those two concern only one file.
		*server_error = -result;
	send_reply(socket, request, result);
	_exit(EXIT_OK);
}

// A live recording waits one second in all, which its queues absorb. Slower downloads go on, to fill the
// cache. The receiver takes the first reply and closes the socket, so a second one does no harm.
static void limit_wait(int socket, const struct download_request *request)
{
	static uint64_t patience_ns = NS_PER_SECOND;
	uint64_t start_ns = clock_ns(CLOCK_MONOTONIC);
	poll(&(struct pollfd){ socket }, 1, (int)(patience_ns / NS_PER_MS));
	uint64_t waited_ns = clock_ns(CLOCK_MONOTONIC) - start_ns;
	patience_ns -= MIN(patience_ns, waited_ns);
	send_reply(socket, request, -EINPROGRESS);
}

static void serve(int socket, const struct download_request *request)
{
	static size_t downloads;
	while (waitpid(-1, NULL, WNOHANG) > 0)
		downloads--;
	SCOPED_FREE char *cached = cache_path(request);
	struct stat status;
	pid_t child;
	if (stat(cached, &status) == 0 && status.st_size) { // An empty file records a miss.
		send_reply(socket, request, open_cached(cached));
	} else if (*server_error || (request->is_live && downloads >= MAX_LIVE_DOWNLOADS)) {
		send_reply(socket, request, -(*server_error ?: EINPROGRESS));
	} else if ((child = fork()) < 0) {
		send_reply(socket, request, -errno);
	} else if (!child) {
		download(socket, request, cached);
	} else {
		downloads++;
		if (request->is_live)
			limit_wait(socket, request);
	}
}

int main(int argc, char **argv)
{
	(void)argv;
	server_error =
		mmap(NULL, sizeof(*server_error), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	if (argc > 1 || isatty(STDIN_FILENO) || server_error == MAP_FAILED) {
		fputs("unspool-fetch: unspool starts this program by itself when DEBUGINFOD_URLS is set\n",
		      stderr);
		return EXIT_MISUSE;
	}
	// Holding one of the head's pipes would hide the head's end from whoever reads it.
	closefrom(STDOUT_FILENO);
	dup2(open("/dev/null", O_WRONLY), STDERR_FILENO);
	confine_to_files();
	signal(SIGINT, SIG_IGN);
	signal(SIGHUP, SIG_IGN);
	if (!parse_count(getenv(DEBUGINFOD_TIMEOUT_ENV_VAR) ?: "", &silence_seconds) || !silence_seconds)
		silence_seconds = DEFAULT_SILENCE_SECONDS;
	silence_seconds = MIN(silence_seconds, MAX_DOWNLOAD_SECONDS);
	for (;;) {
		struct download_request request;
		SCOPED_FD int socket = -1;
		if (!receive_with_fds(STDIN_FILENO, &request, sizeof(request), &socket, &(size_t){ 1 }))
			return EXIT_OK;
		serve(socket, &request);
	}
}
