// Fetches files by build id from the servers in DEBUGINFOD_URLS. Without that variable it does nothing.
// libdebuginfod, with the thirty libraries behind it, is loaded only in a short-lived child process.
// What a server sends is not checked here: callers verify the build id.
#pragma once

#include "common/perf/build_id.h"

struct error;

enum debuginfod_file { DEBUGINFOD_EXECUTABLE, DEBUGINFOD_DEBUG_FILE };

bool debuginfod_is_configured(void);

// Returns an open descriptor, or -1 with the cause. Gives up on a server that is silent for 5 s (or
// DEBUGINFOD_TIMEOUT), and this process then takes files only from debuginfod's cache.
// The error's kind is ERROR_DAMAGED if no server could say whether it has the file.
int debuginfod_fetch(enum debuginfod_file which, const struct build_id *id, struct error *err);

// The same for a live recording. All calls of a process together wait one second at most, which the
// queues absorb. A download that takes longer goes on while the process lives, to fill the cache.
int debuginfod_fetch_briefly(enum debuginfod_file which, const struct build_id *id, struct error *err);
