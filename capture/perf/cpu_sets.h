// Which CPUs this machine has, and may get.
#pragma once

#include "common/base/number_list.h"

// Each list begins with the one before it.
struct cpu_sets {
	number_list online;
	number_list present;  // Also those that are switched off.
	number_list possible; // Also those that a hypervisor may yet plug in.
};

void cpu_sets_read(struct cpu_sets *sets);
void cpu_sets_deinit(struct cpu_sets *sets);

void cpus_read_online(number_list *cpus);
