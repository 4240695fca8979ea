#include "common/ipc/board.h"

#include <fcntl.h>
#include <stdio.h>

#include "common/base/memory.h"
#include "common/base/units.h"
#include "common/ipc/descriptors.h"

#define POST_INTERVAL_NS (50 * NS_PER_MS)

static struct board unshared_board;

static struct {
	struct board *board;
	int fd, statm_fd;
	enum stage stage;
	_Atomic int64_t shared_bytes;
	uint64_t last_post;
} self = { &unshared_board, -1, -1 };

int board_create(struct error *err)
{
	return shared_memory_create("unspool-board", sizeof(struct board), err);
}

bool board_observe(int fd, struct error *err)
{
	struct board *shared = shared_memory_map(fd, 0, sizeof(*shared), false, err);
	if (shared)
		self.board = shared;
	return shared != NULL;
}

bool board_join(int fd, enum stage stage, struct error *err)
{
	if (fd < 0 && (fd = board_create(err)) < 0)
		return false;
	struct board *shared = shared_memory_map(fd, 0, sizeof(*shared), true, err);
	if (!shared)
		return false;
	self.board = shared;
	self.fd = fd;
	self.stage = stage;
	self.statm_fd = open("/proc/self/statm", O_RDONLY | O_CLOEXEC);
	board_own_stage()->head.pid = getpid();
	board_post(true);
	return true;
}

int board_fd(void)
{
	return self.fd;
}

struct board *board(void)
{
	return self.board;
}

struct stage_figures *board_own_stage(void)
{
	return &self.board->stages[self.stage];
}

bool board_run_is_broken(void)
{
	pid_t driver = self.board->stages[STAGE_DRIVER].head.pid;
	return self.board->has_lost_a_stage || (driver && getppid() != driver);
}

void board_add_shared_bytes(int64_t bytes)
{
	self.shared_bytes += bytes;
}

void board_measure(struct process_figures *figures, int statm_fd, uint64_t shared_bytes)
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

void board_post(bool force)
{
	uint64_t now = clock_ns(CLOCK_MONOTONIC);
	if (!force && now - self.last_post < POST_INTERVAL_NS)
		return;
	self.last_post = now;
	struct process_figures *figures = &board_own_stage()->head;
	figures->cpu_ns = clock_ns(CLOCK_PROCESS_CPUTIME_ID);
	board_measure(figures, self.statm_fd, (uint64_t)self.shared_bytes);
}

uint64_t board_total_bytes(void)
{
	uint64_t total = 0;
	for (size_t i = 0; i < STAGE_COUNT; i++) {
		const struct stage_figures *stage = &self.board->stages[i];
		total += stage->head.private_bytes;
		for (size_t worker = 0; worker < stage->worker_count; worker++)
			total += stage->workers[worker].private_bytes;
	}
	return total;
}
