#include "common/base/files.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <stdio.h>
#include <sys/resource.h>
#include <sys/stat.h>

#include "common/base/buffer.h"
#include "common/base/error.h"

bool write_all(int fd, const void *bytes, size_t size)
{
	for (const char *next = bytes; size;) {
		ssize_t written = write(fd, next, size);
		if (written >= 0) {
			next += written;
			size -= (size_t)written;
		} else if (errno == EAGAIN) {
			poll(&(struct pollfd){ .fd = fd, .events = POLLOUT }, 1, -1);
		} else if (errno != EINTR) {
			return false;
		}
	}
	return true;
}

int open_regular(const char *path)
{
	SCOPED_FD int handle = open(path, O_PATH | O_CLOEXEC);
	struct stat status;
	if (handle < 0 || fstat(handle, &status) < 0)
		return -1;
	if (!S_ISREG(status.st_mode)) {
		errno = EINVAL;
		return -1;
	}
	char same_file[32];
	snprintf(same_file, sizeof(same_file), "/proc/self/fd/%d", handle);
	return open(same_file, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
}

const char *open_regular_cause(int number)
{
	return number == EINVAL ? "it is not a regular file" : error_cause(number);
}

bool read_all(int fd, size_t limit, struct buffer *out)
{
	for (size_t total = 0; total <= limit;) {
		buffer_reserve(out, 4096);
		ssize_t got = read(fd, out->bytes + out->size, out->capacity - out->size);
		if (got == 0)
			return true;
		if (got < 0 && errno != EINTR)
			return false;
		out->size += (size_t)MAX(got, 0);
		total += (size_t)MAX(got, 0);
	}
	errno = EFBIG;
	return false;
}

bool read_file(const char *path, size_t limit, struct buffer *out, struct error *err)
{
	SCOPED_FD int fd = open(path, O_RDONLY | O_CLOEXEC);
	if (fd >= 0 && read_all(fd, limit, out))
		return true;
	if (errno == EFBIG)
		return fail(err, "%s is larger than the limit of %zu bytes", path, limit);
	return fail(err, "cannot read %s: %s", path, strerror(errno));
}

bool read_number_file(const char *path, long long *out)
{
	SCOPED_BUFFER struct buffer text = { 0 };
	struct error ignored;
	if (!read_file(path, 4096, &text, &ignored))
		return false;
	char *start = buffer_text(&text), *end;
	long long number = strtoll(start, &end, 10);
	if (end != start)
		*out = number;
	return end != start;
}

void raise_descriptor_limit(void)
{
	struct rlimit limit;
	if (getrlimit(RLIMIT_NOFILE, &limit) == 0) {
		limit.rlim_cur = limit.rlim_max;
		setrlimit(RLIMIT_NOFILE, &limit);
	}
}

void reserve_standard_descriptors(void)
{
	for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
		if (fcntl(fd, F_GETFD) < 0)
			open("/dev/null", fd == STDIN_FILENO ? O_WRONLY : O_RDONLY);
}

char *locate_program(const char *name)
{
	SCOPED_FREE char *self = realpath("/proc/self/exe", NULL);
	SCOPED_FREE char *beside =
		self ? xasprintf("%.*s/%s", (int)(strrchr(self, '/') - self), self, name) : NULL;
	return xstrdup(beside && access(beside, X_OK) == 0 ? beside : name);
}
