#include "capture/signals.h"

#include <errno.h>
#include <signal.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/eventfd.h>

#include "common/base/deadline.h"
#include "common/base/error.h"
#include "common/base/memory.h"
#include "common/base/units.h"
#include "common/stream/rotation.h"

static int wake_fd = -1;
static _Atomic uint64_t first_request_time;
static volatile sig_atomic_t came_from_terminal;

static void note_request(int number, const siginfo_t *info)
{
	uint64_t now = clock_ns(CLOCK_MONOTONIC);
	if (number == SIGINT && info->si_code == SI_KERNEL)
		came_from_terminal = true;
	deadline_note_signal();
	if (!first_request_time) {
		first_request_time = now;
	} else if (now - first_request_time >= NS_PER_SECOND) {
		signal(number, SIG_DFL);
		raise(number);
	}
}

static void handle(int number, siginfo_t *info, void *context)
{
	(void)context;
	int saved_errno = errno;
	if (number != SIGCHLD)
		note_request(number, info);
	eventfd_write(wake_fd, 1);
	errno = saved_errno;
}

bool signals_watch(struct error *err)
{
	rotation_block_signal();
	static const int numbers[] = { SIGINT, SIGTERM, SIGHUP, SIGCHLD };
	wake_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
	if (wake_fd < 0)
		return fail(err, "eventfd: %s", strerror(errno));
	deadline_prepare();
	struct sigaction action = { .sa_sigaction = handle, .sa_flags = SA_SIGINFO | SA_RESTART }, previous;
	for (size_t i = 0; i < COUNT_OF(numbers); i++)
		sigaddset(&action.sa_mask, numbers[i]);
	for (size_t i = 0; i < COUNT_OF(numbers); i++) {
		sigaction(numbers[i], NULL, &previous);
		bool is_under_nohup = numbers[i] == SIGHUP && previous.sa_handler == SIG_IGN;
		if (!is_under_nohup)
			sigaction(numbers[i], &action, NULL);
	}
	sigprocmask(SIG_UNBLOCK, &action.sa_mask, NULL);
	return true;
}

int signals_fd(void)
{
	return wake_fd;
}

void signals_clear_fd(void)
{
	eventfd_t count;
	eventfd_read(wake_fd, &count);
}

bool signals_ask_to_end(void)
{
	return first_request_time != 0;
}

bool signals_came_from_terminal(void)
{
	return came_from_terminal;
}

int signals_start_masked_thread(pthread_t *thread, void *(*run)(void *), void *argument)
{
	sigset_t all, previous;
	sigfillset(&all);
	pthread_sigmask(SIG_SETMASK, &all, &previous);
	int cause = pthread_create(thread, NULL, run, argument);
	pthread_sigmask(SIG_SETMASK, &previous, NULL);
	return cause;
}
