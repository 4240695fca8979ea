#include "capture/tasks/peek.h"

#include <errno.h>
#include <pthread.h>
#include <semaphore.h>

#include "capture/signals.h"
#include "common/base/units.h"

#define TIMEOUT_NS (2 * NS_PER_MS)

// The thread owns `pid` and `result` from a request until its reply. It lives as long as the program.
static struct {
	bool has_thread, is_reply_pending;
	sem_t request, reply;
	uint32_t pid;
	struct peek result;
} reader;

static void *serve_requests(void *unused)
{
	while (sem_wait(&reader.request) == 0) {
		reader.result.has_arguments = proc_read_command_line(reader.pid, &reader.result.command_line);
		reader.result.exists = proc_read_status(reader.pid, &reader.result.status);
		sem_post(&reader.reply);
	}
	return unused;
}

static bool start_thread(void)
{
	pthread_t thread;
	return sem_init(&reader.request, 0, 0) == 0 && sem_init(&reader.reply, 0, 0) == 0 &&
	       signals_start_masked_thread(&thread, serve_requests, NULL) == 0 && pthread_detach(thread) == 0;
}

const struct peek *peek_at(uint32_t pid)
{
	if (!reader.has_thread && !(reader.has_thread = start_thread()))
		return NULL;
	if (reader.is_reply_pending && sem_trywait(&reader.reply) < 0)
		return NULL;
	reader.pid = pid;
	sem_post(&reader.request);
	uint64_t end = clock_ns(CLOCK_MONOTONIC) + TIMEOUT_NS;
	struct timespec deadline = { (time_t)(end / NS_PER_SECOND), (long)(end % NS_PER_SECOND) };
	reader.is_reply_pending =
		TEMP_FAILURE_RETRY(sem_clockwait(&reader.reply, CLOCK_MONOTONIC, &deadline)) < 0;
	return reader.is_reply_pending ? NULL : &reader.result;
}
