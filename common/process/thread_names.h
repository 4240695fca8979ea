// What a thread is called in outputs.
#pragma once

#include <stdio.h>

#include "common/base/arena.h"
#include "common/process/spaces.h"

// As perf has it: "swapper" for the idle task, and ":TID" for a thread whose name is not known. The name is
// borrowed from the spaces or from the arena.
static inline const char *thread_display_name(const struct spaces *spaces, uint32_t tid, struct arena *arena)
{
	const char *name = tid ? spaces_thread_name(spaces, tid) : "swapper";
	if (name)
		return name;
	enum { ROOM = sizeof(":-2147483648") };
	char *number = arena_take(arena, ROOM);
	snprintf(number, ROOM, ":%d", (int)tid);
	return number;
}
