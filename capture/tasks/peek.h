// Looks at a process in /proc without waiting long for it. Such reads take locks that the process holds
// while it execs or maps, and on a busy machine it can lose the CPU with them for longer than a ring lasts.
// So a thread does the reading. There is one for the whole program, and only one caller may use it.
#pragma once

#include "capture/tasks/proc.h"

struct peek {
	bool exists;
	bool has_arguments;
	struct proc_status status; // Read after the command line.
	struct buffer command_line;
};

// The result lasts until the next call. Returns NULL if this or an earlier look is taking too long.
const struct peek *peek_at(uint32_t pid);
