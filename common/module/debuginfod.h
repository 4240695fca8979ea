// Fetches files by build id from the servers in DEBUGINFOD_URLS. Without that variable it does nothing.
#pragma once

#include "common/perf/build_id.h"

struct error;

enum debuginfod_file { DEBUGINFOD_EXECUTABLE, DEBUGINFOD_DEBUG_FILE };

bool debuginfod_is_configured(void);

// Returns an open descriptor, or -1 with the cause. Gives up at a deadline.
int debuginfod_fetch(enum debuginfod_file which, const struct build_id *id, struct error *err);
