// Knows the events that make up IPC, however a recording spells them: by perf's generic numbers, or by the
// raw codes of its architecture, under PERF_TYPE_RAW or the number that the CPU's PMU had on that machine.
#pragma once

#include "common/perf/recording.h"

bool event_counts_cycles(const struct recording *recording, const struct event *event);
bool event_counts_instructions(const struct recording *recording, const struct event *event);
