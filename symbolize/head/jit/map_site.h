// Where a process keeps its perf map, and whose word on its code we take. The name is predictable and the
// folder open to all, so a map counts only if it belongs to the process's user or to root.
#pragma once

#include "symbolize/head/jit/code_log.h"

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

// Starts the log on the map if there is one, or with the reason why it is not trusted.
void map_site_open(const struct map_site *site, struct code_log *log);
