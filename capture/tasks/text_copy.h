// A running program may have copied its code to huge pages long ago (see common/process/moved_text.h). Its
// memory map then shows code without a file between two mappings of one file, where nothing but that file's
// text can be.
#pragma once

#include "common/perf/sideband.h"

// Makes a mapping that is such a copy one of the file. `before` is the one before it in /proc/PID/maps, and
// `rest` is the text that follows.
void text_copy_restore(const struct sideband *before, struct sideband *mapping, const char *rest);
