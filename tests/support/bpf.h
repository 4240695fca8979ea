// For tests of stacks that are copied by BPF. What they need is found out without the code under test.
#pragma once

#include <stdbool.h>

// Root outside a container's limits, on Linux 5.18 or later with BTF, in a build that has BPF.
bool machine_has_bpf(void);

// Skips the test unless the machine has that, and tracepoints for system calls.
void require_bpf(void);
