// Finds the processes that --name, -u and --descendants stand for. Those of unspool itself are left out.
#pragma once

#include "common/cli/capture_options.h"

// Whether the process, which goes by this name, has one of the names and the owner that the options ask for.
bool selection_matches(const struct capture_options *options, uint32_t pid, const char *comm);

// Each adds running processes to the list.
void selection_list_matches(const struct capture_options *options, number_list *pids);
void selection_list_descendants(const number_list *ancestors, number_list *pids);
