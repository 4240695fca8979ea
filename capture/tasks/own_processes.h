// Recognizes the processes that handle this recording, whose samples would cause ever more samples.
// They are known by name and kinship, so another run of unspool can still be profiled.
#pragma once

#include "common/base/number_list.h"

// A worker is known by such a name, and by a parent that is one of ours.
bool has_our_name(const char *comm);

// Whether it is this process, the driver, or another stage of the same driver or shell.
bool is_own_stage(uint32_t pid, uint32_t parent_pid, const char *comm);

// Adds the threads of those stages. Workers are left out, as their ids can pass to others during a run.
void list_own_threads(number_list *tids);
