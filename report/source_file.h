// A source file that a profile names. The name is untrusted, so only a regular file is opened, and no more is
// read than it says it holds, which for those in /proc is nothing.
#pragma once

#include "common/base/buffer.h"
#include "common/cli/options.h"

// All zeros is one that was not found.
struct source_file {
	char *path; // Where it was found.
	uint64_t modified_ns;
	struct buffer text;
	size_t offset; // Of the first line that has not been passed.
	uint32_t lines_passed;
};

// Tries each folder with all of the recorded path and then with ever less of its start, and last the path
// itself. The error gives the reason for that last try.
bool source_file_open(struct source_file *file, const char *recorded_path, const text_list *folders,
		      struct error *err);
void source_file_deinit(struct source_file *file);

// Appends a line without its ending and with its tabs expanded, or returns false if the file has no such
// line. Lines count from 1, and must be asked for in rising order.
bool source_file_line(struct source_file *file, uint32_t line, struct buffer *out);
