// Tells capture where in a file a probe can go. See common/ipc/probe_site.h.
#pragma once

#include <stdbool.h>

// Lists the USDT markers, or else the functions, and returns the exit status.
int probe_sites_main(bool wants_markers);
