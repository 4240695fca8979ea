// A buffered output that never costs an older file: it is written as NAME.partial and renamed when whole.
// Devices, FIFOs and standard output ("-") are written in place.
// The first write error sticks and later writes do nothing, so callers need to check only when they flush.
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

#include "common/base/buffer.h"

struct error;

#define PARTIAL_SUFFIX ".partial"
#define LEFTOVER_SUFFIX ".old" // After that, on an earlier run's partial file.

struct output_file {
	int fd;
	char *path;          // As given, or "standard output".
	char *final_path;    // With symbolic links resolved. NULL when written in place.
	char *partial_path;  // NULL when written in place.
	char *leftover_path; // Where an earlier run's partial file waits, or NULL.
	uint64_t size;       // Bytes written so far, pending ones included.
	int write_errno; // EPIPE means that the reader has seen enough, which callers take as a quiet end.
	struct buffer pending;
};

bool path_is_standard_output(const char *path);

// As /dev/stdout and /dev/fd/3 do. Such a path is written in place, even where it leads to a regular file.
bool path_names_a_descriptor(const char *path);

// Refuses a terminal if `is_binary`. `mode` is for a new file, before the umask.
bool output_file_open(struct output_file *file, const char *path, bool is_binary, mode_t mode,
		      struct error *err);

void output_file_write(struct output_file *file, const void *bytes, size_t size);

// Overwrites earlier bytes. Only for a file with a partial_path.
void output_file_patch(struct output_file *file, uint64_t offset, const void *bytes, size_t size);

// Fails if any write has. The error for EPIPE is of kind ERROR_READER_GONE.
bool output_file_flush(struct output_file *file, struct error *err);

// Flushes, closes and renames. After a failure the older file is untouched and the partial one stays.
bool output_file_commit(struct output_file *file, struct error *err);

// Ends the output of a run that failed midway: as commit, but an older file keeps the name, and a
// warning says that the new one stays NAME.partial.
bool output_file_salvage(struct output_file *file, struct error *err);

// Frees the object. A file that was neither committed nor salvaged is removed, and an earlier run's partial
// file is put back.
void output_file_deinit(struct output_file *file);
