// Selects CPUs by model, as a config's cpuid does. Only arm64 CPUs have an id: their implementer, part,
// variant and revision in hex, joined, so "41d08" selects the Cortex-A72 cores.
#pragma once

#include "capture/plan.h"

// Adds the CPUs in the text of /proc/cpuinfo whose id starts with one of the prefixes.
void cpus_with_id(const char *cpuinfo, char *const *prefixes, size_t prefix_count, number_list *out);
