// Helps capture get a CPU before a ring fills.
#pragma once

#include <stdbool.h>

// Changes only the calling thread, as far as it is allowed. `is_urgent` asks for real-time scheduling,
// which unlike a nice value also counts against other cgroups and sessions.
void priority_raise(bool is_urgent);
