#include "common/ipc/descriptors.h"

#include <errno.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/socket.h>

#include "common/base/error.h"
#include "common/base/memory.h"
#include "common/base/units.h"

union control_message {
	struct cmsghdr header;
	char bytes[CMSG_SPACE(MAX_FDS_PER_MESSAGE * sizeof(int))];
};

bool send_with_fds(int socket, const void *bytes, size_t size, const int *fds, size_t fd_count)
{
	struct iovec data = { (void *)bytes, size };
	struct msghdr message = { .msg_iov = &data, .msg_iovlen = 1 };
	union control_message control = { .bytes = { 0 } };
	if (fd_count) {
		control.header.cmsg_len = CMSG_LEN(fd_count * sizeof(int));
		control.header.cmsg_level = SOL_SOCKET;
		control.header.cmsg_type = SCM_RIGHTS;
		memcpy(control.bytes + CMSG_LEN(0), fds, fd_count * sizeof(int));
		message.msg_control = &control;
		message.msg_controllen = CMSG_SPACE(fd_count * sizeof(int));
	}
	return sendmsg(socket, &message, MSG_DONTWAIT | MSG_NOSIGNAL) == (ssize_t)size;
}

bool receive_with_fds(int socket, void *bytes, size_t size, int *fds, size_t *fd_count)
{
	union control_message control = { .header = { 0 } };
	struct iovec data = { bytes, size };
	struct msghdr message = { .msg_iov = &data,
				  .msg_iovlen = 1,
				  .msg_control = &control,
				  .msg_controllen = CMSG_LEN(*fd_count * sizeof(int)) };
	ssize_t got = TEMP_FAILURE_RETRY(recvmsg(socket, &message, MSG_CMSG_CLOEXEC));
	bool has_fds = got > 0 && message.msg_controllen && control.header.cmsg_type == SCM_RIGHTS;
	*fd_count = has_fds ? (control.header.cmsg_len - CMSG_LEN(0)) / sizeof(int) : 0;
	memcpy(fds, control.bytes + CMSG_LEN(0), *fd_count * sizeof(int));
	return got == (ssize_t)size && !(message.msg_flags & MSG_CTRUNC);
}

int shared_memory_create(const char *name, size_t size, struct error *err)
{
	SCOPED_FD int fd = memfd_create(name, MFD_CLOEXEC);
	if (fd >= 0 && ftruncate(fd, (off_t)size) == 0)
		return fd_take(&fd);
	fail(err, "cannot create %s of shared memory: %s%s", format_size(size).text, error_cause(errno),
	     errno == EFBIG ? " (ulimit -f covers it too)" : "");
	return -1;
}

void *shared_memory_map(int fd, size_t offset, size_t size, bool is_writable, struct error *err)
{
	void *memory =
		mmap(NULL, size, PROT_READ | (is_writable ? PROT_WRITE : 0), MAP_SHARED, fd, (off_t)offset);
	if (memory == MAP_FAILED) {
		fail(err, "cannot map %s of shared memory: %s", format_size(size).text, error_cause(errno));
		return NULL;
	}
	madvise(memory, size, MADV_DONTDUMP);
	return memory;
}
