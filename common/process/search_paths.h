// Where else the user has told us to look for modules and their symbols.
#pragma once

#include <stdbool.h>

#include "common/base/array.h"

struct search_paths {
	const char *symfs; // Stands for the root of the recorded machine; NULL if not given.
	ARRAY(const char *) debug_dirs;
	const char *kallsyms; // NULL if not given.
	bool no_cache;
};
