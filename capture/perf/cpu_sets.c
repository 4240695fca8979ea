#include "capture/perf/cpu_sets.h"

#define CPU_FOLDER "/sys/devices/system/cpu/"

void cpus_read_online(number_list *cpus)
{
	if (!number_list_read(CPU_FOLDER "online", cpus))
		for (long cpu = 0; cpu < sysconf(_SC_NPROCESSORS_ONLN); cpu++)
			ARRAY_PUSH(cpus, (uint32_t)cpu);
}

static void extend(const number_list *smaller, const char *path, number_list *larger)
{
	ARRAY_EACH (cpu, smaller)
		ARRAY_PUSH(larger, *cpu);
	number_list_read(path, larger);
}

void cpu_sets_read(struct cpu_sets *sets)
{
	cpus_read_online(&sets->online);
	extend(&sets->online, CPU_FOLDER "present", &sets->present);
	extend(&sets->present, CPU_FOLDER "possible", &sets->possible);
}

void cpu_sets_deinit(struct cpu_sets *sets)
{
	number_list_deinit(&sets->online);
	number_list_deinit(&sets->present);
	number_list_deinit(&sets->possible);
}
