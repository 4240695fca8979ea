// The user's word on where else to look for modules and their debug files.
#pragma once

#include "common/base/array.h"

struct search_paths {
	const char *symfs; // Stands for the root of the recorded machine; NULL if not given.
	ARRAY(const char *) debug_dirs;
};
