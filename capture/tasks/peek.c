#include "capture/tasks/peek.h"

#include <errno.h>
#include <pthread.h>
#include <semaphore.h>

#include "capture/signals.h"
#include "common/base/units.h"

#define PATIENCE_NS (2 * NS_PER_MS)

// The thread owns `pid` and `result` from a question until its answer. It lives as long as the program.
static struct {
	bool has_thread, is_answer_due;
	sem_t question, answer;
	uint32_t pid;
	struct peek result;
} desk;

static void *answer_questions(void *unused)
{
	while (sem_wait(&desk.question) == 0) {
		desk.result.has_arguments = proc_read_command_line(desk.pid, &desk.result.command_line);
		desk.result.exists = proc_read_status(desk.pid, &desk.result.status);
		sem_post(&desk.answer);
	}
	return unused;
}

static bool start_thread(void)
{
	pthread_t thread;
	return sem_init(&desk.question, 0, 0) == 0 && sem_init(&desk.answer, 0, 0) == 0 &&
	       signals_start_deaf_thread(&thread, answer_questions, NULL) == 0 && pthread_detach(thread) == 0;
}

const struct peek *peek_at(uint32_t pid)
{
	if (!desk.has_thread && !(desk.has_thread = start_thread()))
		return NULL;
	if (desk.is_answer_due && sem_trywait(&desk.answer) < 0)
		return NULL;
	desk.pid = pid;
	sem_post(&desk.question);
	uint64_t end = clock_ns(CLOCK_MONOTONIC) + PATIENCE_NS;
	struct timespec deadline = { (time_t)(end / NS_PER_SECOND), (long)(end % NS_PER_SECOND) };
	desk.is_answer_due = TEMP_FAILURE_RETRY(sem_clockwait(&desk.answer, CLOCK_MONOTONIC, &deadline)) < 0;
	return desk.is_answer_due ? NULL : &desk.result;
}
