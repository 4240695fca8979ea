// Plays the head for worker code that a test runs in its own process: a thread answers its requests for
// files.
#pragma once

#include "common/process/debug_search.h"

// From now on requests are answered for this module, whatever number they give. The arguments are borrowed.
void head_serve_files(const struct module *module, const struct search_paths *paths, bool is_live);
