// How a stage that reads a stream takes SIGINT, SIGTERM and SIGHUP.
#pragma once

#include <signal.h>
#include <stdbool.h>
#include <sys/stat.h>

#include "common/stream/endpoint.h"

// A stage that reads a pipe or queue outlasts the first signal, since its producer got it too and will end
// the stream; a pipe's producer has only a second for that after SIGTERM or SIGHUP. The next signal, or the
// first when reading a file, sets stage_interrupted and interrupts waiting calls. The stage should then end
// its output at once: after a second signal it has little time (common/base/deadline.h). SIGALRM, which the
// driver sends, always sets stage_interrupted. SIGUSR2 is blocked (common/stream/rotation.h).
void stage_handle_interrupts(const struct endpoint *input);
extern volatile sig_atomic_t stage_interrupted;

// Both take "-" for standard input. A producer is whoever writes to a pipe or socket.
bool input_stat(const char *path, struct stat *status);
bool input_has_producer(const char *path);
