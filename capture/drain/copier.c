#include "capture/drain/copier.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <sys/socket.h>
#include <sys/stat.h>

#include "capture/signals.h"
#include "common/base/error.h"
#include "common/base/output_file.h"
#include "common/ipc/queue.h"

enum { PIPE_BYTES = 1024 * 1024 };

struct copier {
	struct output_file file;
	int socket;
	pthread_t thread;
};

static void *copy(void *argument)
{
	struct copier *copier = argument;
	struct error ignored; // The file remembers a write error for copier_finish to report.
	struct queue_reader *reader = queue_reader_open(copier->socket, &ignored);
	while (reader && !copier->file.write_errno) {
		const uint8_t *bytes;
		size_t size;
		enum queue_result result = queue_read(reader, &bytes, &size);
		if (result == QUEUE_CLOSED)
			break;
		if (result == QUEUE_BYTES)
			output_file_write(&copier->file, bytes, size);
		else if (output_file_flush(&copier->file, &ignored))
			poll(&(struct pollfd){ .fd = queue_reader_fd(reader), .events = POLLIN }, 1, -1);
	}
	queue_reader_close(reader);
	return NULL;
}

static bool connect_thread(struct copier *copier, int *writer_socket, struct error *err)
{
	int ends[2];
	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) < 0)
		return fail(err, "socketpair: %s", strerror(errno));
	SCOPED_FD int for_reader = copier->socket = ends[0];
	SCOPED_FD int for_writer = ends[1];
	int cause = signals_start_masked_thread(&copier->thread, copy, copier);
	if (cause)
		return fail(err, "cannot start a thread: %s", strerror(cause));
	fd_take(&for_reader);
	*writer_socket = fd_take(&for_writer);
	return true;
}

// A file that the shell opened for us has the mode of its umask. Another user's stays as its owner made it.
static void keep_private(int fd)
{
	struct stat status;
	if (fstat(fd, &status) == 0 && S_ISREG(status.st_mode))
		fchmod(fd, 0600);
}

struct copier *copier_start(const char *path, int *writer_socket, struct error *err)
{
	struct copier *copier = xcalloc(1, sizeof(*copier));
	// Stack bytes can hold secrets.
	if (output_file_open(&copier->file, path, true, 0600, err)) {
		keep_private(copier->file.fd);
		fcntl(copier->file.fd, F_SETPIPE_SZ, PIPE_BYTES);
		if (connect_thread(copier, writer_socket, err))
			return copier;
	}
	output_file_deinit(&copier->file);
	free(copier);
	return NULL;
}

bool copier_finish(struct copier *copier, bool keep, struct error *err)
{
	pthread_join(copier->thread, NULL);
	bool is_written = !keep || output_file_commit(&copier->file, err);
	output_file_deinit(&copier->file);
	free(copier);
	return is_written;
}
