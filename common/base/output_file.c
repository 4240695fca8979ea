#include "common/base/output_file.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/stat.h>

#include "common/base/error.h"
#include "common/base/files.h"
#include "common/base/log.h"

enum { PENDING_BYTES = 128 * 1024 };

// A writer locks its partial file, which tells a second writer of the same name from a dead run's leftover.
static bool is_being_written(const char *partial_path)
{
	SCOPED_FD int fd = open_regular(partial_path);
	return fd >= 0 && flock(fd, LOCK_EX | LOCK_NB) < 0 && errno == EWOULDBLOCK;
}

// A failed run's partial file may be the only copy of its recording.
static void set_leftover_aside(struct output_file *file)
{
	struct stat status;
	if (lstat(file->partial_path, &status) < 0 || !S_ISREG(status.st_mode) || !status.st_size)
		return;
	file->leftover_path = xasprintf("%s" LEFTOVER_SUFFIX, file->partial_path);
	rename(file->partial_path, file->leftover_path);
}

static int create_partial(struct output_file *file, bool exists, mode_t mode)
{
	if (exists && access(file->path, W_OK) < 0)
		return -1;
	file->final_path = exists ? realpath(file->path, NULL) : xstrdup(file->path);
	if (!file->final_path)
		return -1;
	file->partial_path = xasprintf("%s" PARTIAL_SUFFIX, file->final_path);
	if (is_being_written(file->partial_path)) {
		errno = EBUSY;
		return -1;
	}
	set_leftover_aside(file);
	unlink(file->partial_path); // With O_EXCL, so that a planted link is not followed.
	int fd = open(file->partial_path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode);
	if (fd >= 0)
		flock(fd, LOCK_EX | LOCK_NB);
	return fd;
}

bool path_is_standard_output(const char *path)
{
	return !strcmp(path, "-") || !strcmp(path, "/dev/stdout") || !strcmp(path, "/dev/fd/1");
}

bool path_names_a_descriptor(const char *path)
{
	return !strcmp(path, "/dev/stdout") || !strcmp(path, "/dev/stderr") || !strncmp(path, "/dev/fd/", 8);
}

bool output_file_open(struct output_file *file, const char *path, bool is_binary, mode_t mode,
		      struct error *err)
{
	bool is_standard = !strcmp(path, "-");
	*file = (struct output_file){ .fd = -1, .path = xstrdup(is_standard ? "standard output" : path) };
	struct stat status;
	bool exists = stat(path, &status) == 0;
	if (is_standard)
		file->fd = fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 3);
	else if (exists && (!S_ISREG(status.st_mode) || path_names_a_descriptor(path)))
		file->fd = open(path, O_WRONLY | O_APPEND | O_CLOEXEC | O_NOCTTY);
	else if (*path)
		file->fd = create_partial(file, exists, exists ? mode & (status.st_mode | S_IRWXU) : mode);

	if (file->fd < 0)
		fail(err, "cannot write %s: %s", file->path,
		     errno == EBUSY ? "another output is writing it" : strerror(errno));
	else if (is_binary && isatty(file->fd))
		fail_misuse(err, "will not write binary data to a terminal: use -o FILE or a pipe");
	else
		return true;
	output_file_deinit(file);
	return false;
}

static void write_through(struct output_file *file, const void *bytes, size_t size)
{
	if (!file->write_errno && !write_all(file->fd, bytes, size))
		file->write_errno = errno;
}

static void write_pending(struct output_file *file)
{
	write_through(file, file->pending.bytes, file->pending.size);
	file->pending.size = 0;
}

void output_file_write(struct output_file *file, const void *bytes, size_t size)
{
	file->size += size;
	if (file->pending.size + size > PENDING_BYTES)
		write_pending(file);
	if (size >= PENDING_BYTES / 2 && !file->pending.size)
		write_through(file, bytes, size);
	else
		buffer_append(&file->pending, bytes, size);
}

void output_file_patch(struct output_file *file, uint64_t offset, const void *bytes, size_t size)
{
	write_pending(file);
	errno = ENOSPC; // A short write sets none.
	if (!file->write_errno && pwrite(file->fd, bytes, size, (off_t)offset) != (ssize_t)size)
		file->write_errno = errno;
}

bool output_file_flush(struct output_file *file, struct error *err)
{
	write_pending(file);
	if (file->write_errno == EPIPE)
		return fail_reader_gone(err);
	if (file->write_errno)
		return fail(err, "cannot write %s: %s", file->path, strerror(file->write_errno));
	return true;
}

static bool finish(struct output_file *file, struct error *err)
{
	write_pending(file);
	if (close(fd_take(&file->fd)) < 0 && !file->write_errno)
		file->write_errno = errno;
	return output_file_flush(file, err);
}

static bool give_its_name(struct output_file *file, struct error *err)
{
	if (!finish(file, err))
		return false;
	if (file->partial_path && rename(file->partial_path, file->final_path) < 0)
		return fail(err, "cannot rename %s to %s: %s", file->partial_path, file->path,
			    strerror(errno));
	return true;
}

bool output_file_commit(struct output_file *file, struct error *err)
{
	if (!give_its_name(file, err))
		return false;
	if (file->leftover_path)
		unlink(file->leftover_path);
	return true;
}

bool output_file_salvage(struct output_file *file, struct error *err)
{
	if (!file->partial_path || access(file->final_path, F_OK) < 0)
		return give_its_name(file, err);
	if (!finish(file, err))
		return false;
	log_warning("kept the older %s; what this run recorded is in %s", file->path, file->partial_path);
	return true;
}

void output_file_deinit(struct output_file *file)
{
	if (file->fd >= 0 && file->partial_path)
		unlink(file->partial_path);
	if (file->fd >= 0 && file->leftover_path)
		rename(file->leftover_path, file->partial_path);
	fd_release(&file->fd);
	free(file->path);
	free(file->final_path);
	free(file->partial_path);
	free(file->leftover_path);
	buffer_deinit(&file->pending);
	*file = (struct output_file){ .fd = -1 };
}
