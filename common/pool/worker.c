#include "common/pool/worker.h"

#include <signal.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/socket.h>

#include "common/base/buffer.h"
#include "common/base/error.h"
#include "common/base/log.h"
#include "common/ipc/descriptors.h"
#include "common/ipc/file_request.h"
#include "common/pool/worker_protocol.h"
#include "common/system/confinement.h"

static struct worker_status unwatched_status;

static struct {
	struct worker_status *status;
	const struct worker_handlers *handlers;
	int socket;
	int fds[SETUP_FD_COUNT];
	struct buffer job, reply;
	const uint32_t *abandoned;
	size_t abandoned_count;
} self = { &unwatched_status };

// The head reads the status only now and then, or after a death, so no ordering is needed.
#define SET_STATUS(field, value) atomic_store_explicit(&self.status->field, value, memory_order_relaxed)

bool worker_is_this_process(void)
{
	return getenv(WORKER_SOCKET_VARIABLE) != NULL;
}

bool worker_begin_item(uint32_t item)
{
	SET_STATUS(item, item);
	worker_enter_attachment(NO_ATTACHMENT);
	for (size_t i = 0; i < self.abandoned_count; i++)
		if (self.abandoned[i] == item)
			return false;
	return true;
}

void worker_enter_attachment(uint32_t number)
{
	SET_STATUS(attachment, number);
	if (number != NO_ATTACHMENT)
		SET_STATUS(last_attachment, number);
	worker_progress();
}

static bool set_up(struct error *err)
{
	prctl(PR_SET_PDEATHSIG, SIGKILL);
	setrlimit(RLIMIT_CORE, &(struct rlimit){ 0 }); // A core file would put raw stacks on the disk.
	signal(SIGINT, SIG_IGN);
	signal(SIGHUP, SIG_IGN);

	const char *socket = getenv(WORKER_SOCKET_VARIABLE);
	self.socket = atoi(socket ?: "");
	closefrom(self.socket + 1); // Whatever the head inherited from its own parent.
	struct setup_message setup;
	size_t fd_count = SETUP_FD_COUNT;
	if (!receive_with_fds(self.socket, &setup, sizeof(setup), self.fds, &fd_count) ||
	    fd_count < SETUP_FD_COUNT)
		return fail_silently(err);
	prctl(PR_SET_NAME, setup.name);
	struct worker_status *status =
		shared_memory_map(self.fds[SETUP_FD_STATUS], 0, sizeof(*status), true, err);
	if (!status)
		return false;
	self.status = status;
	worker_heartbeat = &status->heartbeat;
	file_requests_connect(self.fds[SETUP_FD_FILE_REQUESTS]);
	if (!confine_worker(err))
		log_detail("%s", err->message);
	return true;
}

void worker_fetch_attachment(uint32_t number)
{
	if (!self.handlers)
		return;
	struct file_reply reply;
	int fd = file_request_ask(&(struct file_request){ FILE_ATTACHMENT, number }, &reply);
	if (reply.outcome != FILE_OPENED)
		_exit(EXIT_FAILED); // The head has gone, or is about to say why it cannot go on.
	struct attachment_message message;
	memcpy(&message, reply.text, sizeof(message));
	uint32_t outer = self.status->attachment;
	worker_enter_attachment(number);
	self.handlers->attach(self.handlers->context,
			      &(struct attachment){ number, fd, message.description, message.crash_count,
						    message.blamed_for_size });
	worker_enter_attachment(outer);
}

static bool serve_job(int slot)
{
	struct job_message message;
	if (!receive_with_fds(self.socket, &message, sizeof(message), &(int){ 0 }, &(size_t){ 0 }))
		return false;
	size_t padded_size = ALIGN_UP(message.request_size, 8),
	       job_size = padded_size + message.abandoned_count * sizeof(uint32_t);
	self.job.size = 0;
	const uint8_t *request = buffer_extend(&self.job, job_size);
	if (pread(slot, self.job.bytes, job_size, 0) != (ssize_t)job_size)
		return false;
	self.abandoned = (const uint32_t *)(request + padded_size);
	self.abandoned_count = message.abandoned_count;

	self.reply.size = 0;
	self.handlers->serve(self.handlers->context, request, message.request_size, &self.reply);
	worker_begin_item(NO_ITEM);
	SET_STATUS(jobs_finished, self.status->jobs_finished + 1);

	uint64_t size = self.reply.size;
	return (!size || pwrite(slot, self.reply.bytes, size, 0) == (ssize_t)size) &&
	       send(self.socket, &size, sizeof(size), MSG_NOSIGNAL) == sizeof(size);
}

int worker_run(const struct worker_handlers *handlers)
{
	struct error err;
	if (!set_up(&err))
		return error_report(&err);
	self.handlers = handlers;
	while (serve_job(self.fds[SETUP_FD_SLOTS + self.status->jobs_finished % WORKER_SLOTS]))
		continue;
	return EXIT_OK;
}
