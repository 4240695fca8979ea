// Writes perf.data as perf 6.1 reads it: in file format, or in pipe format where the output cannot seek.
// The result is one of our streams too, so it keeps its end reasons and counts when read back.
#pragma once

#include "common/perf/recording.h"

struct output_file;

// Between these two, write whole records to the file, the last of them an End note. The recording's events
// must stay as they are meanwhile. Write errors stick to the file, which the caller commits afterwards.
void perf_file_begin(struct output_file *file, const struct recording *recording);
void perf_file_finish(struct output_file *file, const struct recording *recording);
