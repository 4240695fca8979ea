// Writes perf.data as perf 6.1 reads it: in file format, or in pipe format where the output cannot seek.
// The result is one of our streams too, so it keeps its end reasons and counts when read back.
#pragma once

#include "common/perf/recording.h"

struct output_file;
struct perf_file;

// Both arguments must outlive the writer. Write errors stick to the output file.
struct perf_file *perf_file_begin(struct output_file *file, const struct recording *recording);

// Takes one or more whole records. The last of all must be an End note.
void perf_file_write(struct perf_file *writer, const void *records, size_t size);

// Writes the features and the header, and frees the writer. The caller commits the file.
void perf_file_finish(struct perf_file *writer);
