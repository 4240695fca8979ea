#include "common/stream/interrupt.h"

#include <string.h>
#include <unistd.h>

#include "common/base/deadline.h"
#include "common/stream/rotation.h"

volatile sig_atomic_t stage_interrupted;
static volatile sig_atomic_t interrupts_to_outlast, reads_a_pipe;

bool input_stat(const char *path, struct stat *status)
{
	return (strcmp(path, "-") ? stat(path, status) : fstat(STDIN_FILENO, status)) == 0;
}

bool input_has_producer(const char *path)
{
	struct stat status;
	return input_stat(path, &status) && (S_ISFIFO(status.st_mode) || S_ISSOCK(status.st_mode));
}

static void on_interrupt(int number)
{
	bool is_repeated = number != SIGALRM && deadline_note_signal();
	if (reads_a_pipe && !is_repeated && (number == SIGTERM || number == SIGHUP))
		alarm(1);
	else if (interrupts_to_outlast && !is_repeated && number != SIGALRM)
		interrupts_to_outlast--;
	else
		stage_interrupted = 1;
}

void stage_handle_interrupts(const struct endpoint *input)
{
	reads_a_pipe = input->queue_socket < 0 && input_has_producer(input->path);
	interrupts_to_outlast = reads_a_pipe || input->queue_socket >= 0;
	deadline_prepare();
	rotation_block_signal();
	struct sigaction action = { .sa_handler = on_interrupt }, before;
	sigfillset(&action.sa_mask);
	sigaction(SIGINT, &action, NULL);
	sigaction(SIGTERM, &action, NULL);
	sigaction(SIGALRM, &action, NULL);
	if (sigaction(SIGHUP, NULL, &before) == 0 && before.sa_handler != SIG_IGN) // Respect nohup.
		sigaction(SIGHUP, &action, NULL);
}
