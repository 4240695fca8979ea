// Knows the events that make up instructions per cycle (IPC), however a recording spells them: by perf's
// generic numbers, or by the raw codes of its architecture, under PERF_TYPE_RAW or the number that the CPU's
// PMU had on that machine.
#pragma once

#include "common/perf/recording.h"

enum ipc_role { IPC_NONE, IPC_CYCLES, IPC_INSTRUCTIONS };

enum ipc_role event_ipc_role(const struct recording *recording, const struct event *event);
