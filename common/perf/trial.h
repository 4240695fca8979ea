// Tries out calls that may crash or hang in a child process, so that the caller makes only those that do not.
#pragma once

#include <stdbool.h>
#include <stddef.h>

// Sets passed[i] to whether attempt(context, i) returned true within a second of CPU time. Nothing that an
// attempt does reaches the caller. After a few have died, the rest fail untried.
void trials_run(bool (*attempt)(void *context, size_t index), void *context, size_t count, bool *passed);
