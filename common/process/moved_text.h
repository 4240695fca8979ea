// Some programs copy their code to other memory and map that over the same addresses, to have it on huge
// pages. The code is then still the file's. But the kernel reports no unmapping, so this must be told from a
// JIT that gets the addresses of a library after dlclose.
#pragma once

#include <stdbool.h>

#include "common/model/mapping.h"

// Whether a new mapping with this path is such a copy of what is already there. `program` is the module of
// the process's executable, or 0.
bool moved_text_replaces(const struct space *space, uint32_t program, const struct mapping *added,
			 const char *path);

// A process that was running already is described by rising address, so the copy shows as anonymous code
// between two pieces of one file. If the new mapping is the second piece, this widens it over the copy.
void moved_text_take_in(const struct space *space, struct mapping *added);
