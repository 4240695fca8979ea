// Helps capture get a CPU before a ring fills.
#pragma once

// Changes only the calling thread, as far as it is allowed.
void priority_raise(void);
