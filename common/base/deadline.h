// The first SIGINT, SIGTERM or SIGHUP asks a process to end cleanly. A second one means that the user will
// not wait, so the process is killed soon after it, whatever it is blocked on.
#pragma once

#include <stdbool.h>

enum { DEADLINE_MS = 1800 };

// Call it before the signals are handled.
void deadline_prepare(void);

// Call it for each of those signals, also from a handler. Returns whether this one set the deadline or came
// after that. One that closely follows the first is the same request: `timeout`, for one, signals both its
// child and the child's process group.
bool deadline_note_signal(void);
