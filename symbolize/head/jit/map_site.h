// Where a process keeps its perf map, and whose word on its code we take. The name is predictable and the
// folder open to all, so a map counts only if it belongs to the process's user or to root.
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <time.h>

struct map_site {
	uint32_t pid;
	uint32_t inner_pid;  // As the process knows itself, in its own pid namespace.
	uint32_t users[2];   // As recorded and as seen in /proc; UINT32_MAX if unknown.
	int own_tmp;         // Its /tmp if that is not ours, held so that it outlasts the process; or -1.
	time_t started;      // A map that was last written before then is an earlier process's. 0 if unknown.
	bool may_be_our_tmp; // False for a recording from another machine.
	const char *symfs;
};

// Fills in what /proc tells of a process that is still running, which `tid` belongs to.
void map_site_inspect(struct map_site *site, uint32_t tid);
void map_site_deinit(struct map_site *site);

// Both are the caller's to release. There is neither if the process has written no map.
struct opened_map {
	int fd;
	char *problem; // Why the map is not trusted, or cannot be read.
};

struct opened_map map_site_open(const struct map_site *site);
