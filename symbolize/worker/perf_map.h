// A perf map has lines of "START SIZE name", in hexadecimal and without times. One of another form is
// skipped.
#pragma once

#include "common/jit/log_file.h"

log_entry_reader perf_map_read_entry;

// Appends the name on the line at an offset. Fails if that line is not about code which starts at `start`.
bool perf_map_name_at(struct log_file *file, uint64_t offset, uint64_t start, struct buffer *out);
