// The output formats, and which of them a path gets.
#pragma once

#include "mux/formats/writer.h"

// Fills in one format for each of the paths, of which there is at least one. A lone output gets -f if it is
// given. Among several, -f serves those whose extension names no format. Standard output defaults to folded.
bool formats_choose(const text_list *paths, const char *name, const struct format **out, struct error *err);
