#include "common/ipc/run_stats.h"

#include <fcntl.h>
#include <stdio.h>

#include "common/base/memory.h"
#include "common/base/units.h"
#include "common/ipc/descriptors.h"

#define POST_INTERVAL_NS (50 * NS_PER_MS)

static struct run_stats unshared_stats;

static struct {
	struct run_stats *run_stats;
	int statm_fd;
	enum stage stage;
	_Atomic int64_t shared_bytes;
	uint64_t last_post;
} self = { &unshared_stats, -1 };

int run_stats_create(struct error *err)
{
	return shared_memory_create("unspool-run-stats", sizeof(struct run_stats), err);
}

bool run_stats_join(int fd, enum stage stage, struct error *err)
{
	if (fd < 0 && (fd = run_stats_create(err)) < 0)
		return false;
	struct run_stats *shared = shared_memory_map(fd, 0, sizeof(*shared), true, err);
	if (!shared)
		return false;
	self.run_stats = shared;
	self.stage = stage;
	self.statm_fd = open("/proc/self/statm", O_RDONLY | O_CLOEXEC);
	run_stats_own_stage()->head.pid = getpid();
	run_stats_post(true);
	return true;
}

struct run_stats *run_stats(void)
{
	return self.run_stats;
}

struct stage_figures *run_stats_own_stage(void)
{
	return &self.run_stats->stages[self.stage];
}

bool run_stats_run_is_broken(void)
{
	const struct stage_figures *stages = self.run_stats->stages;
	pid_t driver = stages[STAGE_DRIVER].head.pid, parent = getppid();
	bool is_orphan = driver && parent != driver && parent != stages[STAGE_MERGE].head.pid;
	return self.run_stats->has_lost_a_stage || is_orphan;
}

void run_stats_add_shared_bytes(int64_t bytes)
{
	self.shared_bytes += bytes;
}

void run_stats_measure(struct process_figures *figures, int statm_fd, uint64_t shared_bytes)
{
	char text[128] = "";
	unsigned long resident, file_backed;
	if (pread(statm_fd, text, sizeof(text) - 1, 0) <= 0 ||
	    sscanf(text, "%*u %lu %lu", &resident, &file_backed) != 2)
		return;
	uint64_t bytes = (resident - MIN(resident, file_backed)) * (uint64_t)getpagesize() + shared_bytes;
	figures->private_bytes = bytes;
	if (bytes > figures->peak_private_bytes)
		figures->peak_private_bytes = bytes;
}

void run_stats_post(bool force)
{
	uint64_t now = clock_ns(CLOCK_MONOTONIC);
	if (!force && now - self.last_post < POST_INTERVAL_NS)
		return;
	self.last_post = now;
	struct process_figures *figures = &run_stats_own_stage()->head;
	figures->cpu_ns = clock_ns(CLOCK_PROCESS_CPUTIME_ID);
	run_stats_measure(figures, self.statm_fd, (uint64_t)self.shared_bytes);
}

uint64_t run_stats_total_bytes(void)
{
	uint64_t total = 0;
	for (size_t i = 0; i < STAGE_COUNT; i++) {
		const struct stage_figures *stage = &self.run_stats->stages[i];
		total += stage->head.private_bytes;
		for (size_t worker = 0; worker < stage->worker_count; worker++)
			total += stage->workers[worker].private_bytes;
	}
	return total;
}
