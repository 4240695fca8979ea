#include "common/pool/worker.h"

#include <signal.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/socket.h>

#include "common/base/buffer.h"
#include "common/base/cursor.h"
#include "common/base/error.h"
#include "common/base/log.h"
#include "common/ipc/descriptors.h"
#include "common/ipc/file_request.h"
#include "common/pool/worker_protocol.h"
#include "common/system/confinement.h"

static struct worker_status unwatched_status;

static struct {
	struct worker_status *status;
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

static void attach_all(const struct worker_handlers *handlers, struct cursor *in, const int *next_fd)
{
	while (in->left) {
		struct attachment_header header;
		const uint8_t *header_bytes = cursor_take(in, 1, sizeof(header));
		if (!header_bytes)
			return;
		memcpy(&header, header_bytes, sizeof(header));
		const struct attachment attachment = {
			.number = header.number,
			.fd = header.has_fd ? *next_fd++ : -1,
			.description = cursor_take(in, header.description_size, 1),
			.description_size = header.description_size,
			.crash_count = header.crash_count,
			.blamed_for_size = header.blamed_for_size,
		};
		worker_enter_attachment(attachment.number);
		handlers->attach(handlers->context, &attachment);
	}
	worker_enter_attachment(NO_ATTACHMENT);
}

static bool receive_job(const struct worker_handlers *handlers, int slot, struct job_message *message)
{
	self.job.size = 0;
	do {
		int fds[MAX_FDS_PER_MESSAGE];
		size_t fd_count = COUNT_OF(fds), start = self.job.size;
		if (!receive_with_fds(self.socket, message, sizeof(*message), fds, &fd_count))
			return false;
		size_t size = message->size - start;
		if (pread(slot, buffer_extend(&self.job, size), size, (off_t)start) != (ssize_t)size)
			return false;
		struct cursor in = cursor_over(self.job.bytes, self.job.size);
		cursor_take(&in,
			    start
				    ?: ALIGN_UP(message->request_size, 8) +
					       message->abandoned_count * sizeof(uint32_t),
			    1);
		attach_all(handlers, &in, fds);
	} while (!message->is_last);
	return true;
}

static bool serve_job(const struct worker_handlers *handlers, int slot)
{
	struct job_message message;
	if (!receive_job(handlers, slot, &message))
		return false;
	struct cursor in = cursor_over(self.job.bytes, self.job.size);
	const uint8_t *request = cursor_take(&in, ALIGN_UP(message.request_size, 8), 1);
	self.abandoned = (const uint32_t *)cursor_take(&in, message.abandoned_count, sizeof(uint32_t));
	self.abandoned_count = message.abandoned_count;

	self.reply.size = 0;
	handlers->serve(handlers->context, request, message.request_size, &self.reply);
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
	while (serve_job(handlers, self.fds[SETUP_FD_SLOTS + self.status->jobs_finished % WORKER_SLOTS]))
		continue;
	return EXIT_OK;
}
