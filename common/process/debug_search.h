// A head's search for the files that its workers ask for. It goes by names and build ids alone, and leaves it
// to the worker to check the contents. docs/symbols.md lists the places in order, and docs/security.md
// tells which files are refused.
#pragma once

#include "common/ipc/file_request.h"
#include "common/process/search_paths.h"

// Fills in the reply, and returns its descriptor or -1. `is_live` means that downloads get little time.
int debug_search_open(const struct module *module, const struct search_paths *paths, bool is_live,
		      const struct file_request *request, struct file_reply *reply);
