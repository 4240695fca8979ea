// The part of a jitdump that describes one process's code. A process has a view of each file that it has
// mapped, and of those that its ancestors had when it was forked.
#pragma once

#include <stdint.h>

enum { MAX_JITDUMP_VIEWS = 8 }; // Of one process. The oldest give way.

struct jitdump_view {
	uint32_t module;
	uint32_t writer; // 0 for what the file's owner wrote, else the pid of a child that writes to it too.
	uint64_t mapped_time; // When the owner mapped it; 0 if that was before the recording.
	uint64_t until; // The time of the fork, after which the writer's code is not ours; or UINT64_MAX.
};
