#include "common/ipc/file_request.h"

#include <poll.h>
#include <sys/socket.h>

#include "common/base/memory.h"
#include "common/ipc/descriptors.h"
#include "common/ipc/heartbeat.h"

enum { HEARTBEAT_MS = 200 };

static int socket_to_head = -1;

void file_requests_connect(int socket)
{
	socket_to_head = socket;
}

int file_reply_receive(int socket, struct file_reply *reply)
{
	while (poll(&(struct pollfd){ socket, POLLIN }, 1, HEARTBEAT_MS) == 0)
		worker_progress();
	SCOPED_FD int fd = -1;
	if (!receive_with_fds(socket, reply, sizeof(*reply), &fd, &(size_t){ 1 }))
		*reply = (struct file_reply){ FILE_REFUSED, true,
					      "debuginfod failed: unspool-fetch gave no answer" };
	reply->text[sizeof(reply->text) - 1] = '\0';
	return reply->outcome == FILE_PENDING && fd >= 0 ? file_reply_receive(fd, reply) : fd_take(&fd);
}

int file_request_ask(const struct file_request *request, struct file_reply *reply)
{
	*reply = (struct file_reply){ FILE_NONE };
	if (!send_with_fds(socket_to_head, request, sizeof(*request), NULL, 0))
		return -1;
	return file_reply_receive(socket_to_head, reply);
}

bool file_request_answer(int socket, file_opener *opener, void *context)
{
	struct file_request request;
	if (recv(socket, &request, sizeof(request), MSG_DONTWAIT) != sizeof(request) ||
	    request.build_id.size > BUILD_ID_MAX_BYTES)
		return false;
	request.name[sizeof(request.name) - 1] = request.referrer[sizeof(request.referrer) - 1] = '\0';
	struct file_reply reply = { FILE_NONE };
	SCOPED_FD int fd = opener(context, &request, &reply);
	return send_with_fds(socket, &reply, sizeof(reply), &fd, fd >= 0);
}
