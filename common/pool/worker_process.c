#include "common/pool/worker_process.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <sys/wait.h>

#include "common/base/error.h"
#include "common/base/units.h"
#include "common/ipc/descriptors.h"
#include "common/pool/worker.h"

#define MAX_REPLY_BYTES GIB
enum { SOCKET_IN_WORKER = 3 };

// Returns a copy of a NULL-terminated list that starts with `first`.
static char **prepend(char *first, char *const *rest)
{
	size_t count = 0;
	while (rest[count])
		count++;
	char **list = xcalloc(count + 2, sizeof(*list));
	list[0] = first;
	memcpy(list + 1, rest, count * sizeof(*list));
	return list;
}

// A process is at first named after the path that it was started by, and capture knows ours by their names.
// So the link is only for when the program has been removed or replaced.
static char *own_program(void)
{
	static const char link[] = "/proc/self/exe";
	SCOPED_FREE char *path = realpath(link, NULL);
	struct stat running, named;
	bool is_there = path && stat(link, &running) == 0 && stat(path, &named) == 0 &&
			running.st_dev == named.st_dev && running.st_ino == named.st_ino;
	return xstrdup(is_there ? path : link);
}

// A fresh image, not a fork, so that the worker holds none of the head's memory or descriptors.
static bool spawn(pid_t *pid, char *name, char **head_argv, int socket, struct error *err)
{
	posix_spawn_file_actions_t actions;
	posix_spawn_file_actions_init(&actions);
	posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDWR, 0);
	posix_spawn_file_actions_adddup2(&actions, STDIN_FILENO, STDOUT_FILENO);
	// A terminal is open for reading too, and a worker must not see what the user types.
	bool is_terminal = isatty(STDERR_FILENO);
	SCOPED_FD int terminal = is_terminal ? open("/proc/self/fd/2", O_WRONLY | O_NOCTTY | O_CLOEXEC) : -1;
	if (is_terminal)
		posix_spawn_file_actions_adddup2(&actions, terminal >= 0 ? terminal : STDIN_FILENO,
						 STDERR_FILENO);
	posix_spawn_file_actions_adddup2(&actions, socket, SOCKET_IN_WORKER);
	sigset_t blocked; // Until it can ignore them.
	sigemptyset(&blocked);
	sigaddset(&blocked, SIGINT);
	sigaddset(&blocked, SIGHUP);
	sigaddset(&blocked, SIGUSR2); // This one stays blocked.
	posix_spawnattr_t attributes;
	posix_spawnattr_init(&attributes);
	posix_spawnattr_setsigmask(&attributes, &blocked);
	posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK);

	SCOPED_FREE char *variable = xasprintf("%s=%d", WORKER_SOCKET_VARIABLE, SOCKET_IN_WORKER);
	SCOPED_FREE char **argv = prepend(name, head_argv + 1);
	SCOPED_FREE char **environment = prepend(variable, environ);
	SCOPED_FREE char *program = own_program();
	int cause = posix_spawn(pid, program, &actions, &attributes, argv, environment);
	posix_spawn_file_actions_destroy(&actions);
	posix_spawnattr_destroy(&attributes);
	return !cause || fail(err, "%s", error_cause(cause));
}

static void close_all(struct worker_process *worker)
{
	fd_release(&worker->socket);
	fd_release(&worker->file_socket);
	fd_release(&worker->statm_fd);
	for (size_t i = 0; i < WORKER_SLOTS; i++)
		fd_release(&worker->slots[i]);
	if (worker->status)
		munmap((void *)worker->status, sizeof(*worker->status));
	table_deinit(&worker->attachments);
	*worker = (struct worker_process){ 0 };
}

// Makes the shared memory and queues its descriptors on the socket, where the worker will find them.
static bool send_setup(struct worker_process *worker, const struct setup_message *setup, struct error *err)
{
	SCOPED_FD int status_fd = shared_memory_create("unspool-status", sizeof(*worker->status), err);
	struct worker_status *status =
		status_fd < 0 ? NULL : shared_memory_map(status_fd, 0, sizeof(*status), true, err);
	if (!status)
		return false;
	status->item = NO_ITEM;
	status->attachment = status->last_attachment = NO_ATTACHMENT;
	worker->status = status;

	int ends[2];
	if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) < 0)
		return fail(err, "%s", error_cause(errno));
	worker->file_socket = ends[0];
	SCOPED_FD int far_end = ends[1];
	int fds[SETUP_FD_COUNT] = { [SETUP_FD_STATUS] = status_fd, [SETUP_FD_FILE_REQUESTS] = far_end };
	for (size_t i = 0; i < WORKER_SLOTS; i++)
		if ((fds[SETUP_FD_SLOTS + i] = worker->slots[i] =
			     shared_memory_create("unspool-job", 0, err)) < 0)
			return false;
	return send_with_fds(worker->socket, setup, sizeof(*setup), fds, SETUP_FD_COUNT) ||
	       fail(err, "%s", error_cause(errno));
}

bool worker_process_start(struct worker_process *worker, const struct pool_config *config, size_t index,
			  struct error *err)
{
	int ends[2];
	if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) < 0)
		return fail(err, "%s", error_cause(errno));
	SCOPED_FD int far_end = ends[1];
	*worker = (struct worker_process){ .socket = ends[0], .file_socket = -1, .statm_fd = -1 };
	memset(worker->slots, -1, sizeof(worker->slots));
	struct setup_message setup = { 0 };
	snprintf(setup.name, sizeof(setup.name), "%s-%zu", config->worker_name, index);
	if (!send_setup(worker, &setup, err) ||
	    !spawn(&worker->pid, setup.name, config->argv, far_end, err)) {
		close_all(worker);
		return false;
	}
	SCOPED_FREE char *statm = xasprintf("/proc/%d/statm", worker->pid);
	worker->statm_fd = open(statm, O_RDONLY | O_CLOEXEC);
	worker->figures = &run_stats_own_stage()->workers[index];
	worker->figures->pid = worker->pid;
	return true;
}

static uint64_t timeval_ns(struct timeval time)
{
	return (uint64_t)time.tv_sec * NS_PER_SECOND + (uint64_t)time.tv_usec * NS_PER_US;
}

int worker_process_end(struct worker_process *worker)
{
	int status = 0;
	struct rusage usage = { 0 };
	kill(worker->pid, SIGKILL);
	TEMP_FAILURE_RETRY(wait4(worker->pid, &status, 0, &usage));
	worker->figures->cpu_ns += timeval_ns(usage.ru_utime) + timeval_ns(usage.ru_stime);
	worker->figures->private_bytes = 0;
	close_all(worker);
	return status;
}

bool worker_process_is_stopped(const struct worker_process *worker)
{
	siginfo_t info = { 0 };
	return waitid(P_PID, (id_t)worker->pid, &info, WSTOPPED | WNOHANG | WNOWAIT) == 0 && info.si_pid;
}

// The head goes on trusting what it has checked in a queue, so a worker must not be able to write there.
static int read_only_copy(int fd)
{
	if ((fcntl(fd, F_GETFL) & O_ACCMODE) == O_RDONLY)
		return fcntl(fd, F_DUPFD_CLOEXEC, 0);
	SCOPED_FREE char *same_file = xasprintf("/proc/self/fd/%d", fd);
	return open(same_file, O_RDONLY | O_CLOEXEC);
}

bool worker_process_attach(struct worker_process *worker, const struct pool_config *config, uint32_t number,
			   union crash_record crash_record, struct file_reply *reply, int *fd)
{
	SCOPED_BUFFER struct buffer description = { 0 };
	int original = config->describe(config->context, number, &description);
	*fd = original < 0 ? -1 : read_only_copy(original);
	if (original >= 0 && *fd < 0)
		return false;
	struct attachment_message message = { crash_record.crash_count, crash_record.blamed_for_size };
	if (description.size)
		memcpy(message.description, description.bytes,
		       MIN(description.size, sizeof(message.description)));
	memcpy(reply->text, &message, sizeof(message));
	reply->outcome = description.size ? FILE_OPENED : FILE_NONE;
	if (description.size)
		table_put(&worker->attachments, number);
	return true;
}

bool worker_process_send(struct worker_process *worker, struct job *job)
{
	size_t slot = worker->jobs_sent++ % WORKER_SLOTS;
	worker->jobs[slot] = job;
	const struct job_message message = { job->request.size, job->abandoned_items.count };
	const struct iovec parts[] = {
		{ job->request.bytes, job->request.size },
		{ &(uint64_t){ 0 }, ALIGN_UP(job->request.size, 8) - job->request.size },
		{ job->abandoned_items.items, job->abandoned_items.count * sizeof(uint32_t) },
	};
	size_t size = parts[0].iov_len + parts[1].iov_len + parts[2].iov_len;
	worker->slot_bytes[slot] = MAX(worker->slot_bytes[slot], size);
	return pwritev(worker->slots[slot], parts, COUNT_OF(parts), 0) == (ssize_t)size &&
	       send_with_fds(worker->socket, &message, sizeof(message), NULL, 0);
}

bool worker_process_collect(struct worker_process *worker)
{
	for (;;) {
		uint64_t size;
		ssize_t got = recv(worker->socket, &size, sizeof(size), MSG_DONTWAIT);
		if (got < 0 && (errno == EAGAIN || errno == EINTR))
			return true;
		if (got != sizeof(size) || !worker_process_load(worker) || size > MAX_REPLY_BYTES)
			return false;
		size_t slot = worker->jobs_answered % WORKER_SLOTS;
		struct job *job = worker->jobs[slot];
		job->reply.size = 0;
		if (pread(worker->slots[slot], buffer_extend(&job->reply, size), size, 0) != (ssize_t)size)
			return false;
		worker->slot_bytes[slot] = MAX(worker->slot_bytes[slot], size);
		worker->jobs_answered++;
		job->done = true;
		if (!worker_process_load(worker))
			return true;
	}
}

void worker_process_measure(struct worker_process *worker, uint64_t shared_bytes)
{
	uint64_t before = worker->figures->private_bytes;
	for (size_t i = 0; i < WORKER_SLOTS; i++)
		shared_bytes += worker->slot_bytes[i];
	run_stats_measure(worker->figures, worker->statm_fd, shared_bytes);
	struct table_entry *attachment = table_find(&worker->attachments, worker->status->last_attachment);
	if (attachment && worker->figures->private_bytes > before)
		attachment->number += worker->figures->private_bytes - before;
}
