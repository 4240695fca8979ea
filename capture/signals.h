// Turns the signals that matter to a recording into something to poll.
// SIGINT, SIGTERM and SIGHUP ask for a clean end. A second one kills the process: at once if it comes a
// second or more after the first, and otherwise at the deadline, so that it may still end the stream.
#pragma once

#include <pthread.h>
#include <stdbool.h>

struct error;

bool signals_watch(struct error *err);

// Readable after one of those signals or SIGCHLD, until it is cleared.
int signals_fd(void);
void signals_clear_fd(void);

bool signals_ask_to_end(void);

// Whether the terminal sent SIGINT, which then reached the command as well.
bool signals_came_from_terminal(void);

// As pthread_create. The thread blocks all signals, so that the main thread handles each of them at once.
int signals_start_masked_thread(pthread_t *thread, void *(*run)(void *), void *argument);
