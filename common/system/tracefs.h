// Finds the kernel's list of tracepoints.
#pragma once

#include "common/system/finding.h"

// Returns a descriptor of tracefs's events folder, or -1 and what would make it readable. Where tracefs is
// not mounted, root gets a mount that is attached nowhere and ends with the descriptor.
int tracefs_open_events(struct system_finding *finding);
