// Reads the small files and folders of /proc, /sys and tracefs. A path is relative to the descriptor `at`,
// which may be AT_FDCWD. Failure leaves its cause in errno.
#pragma once

#include "capture/plan.h"

// Replaces the buffer's contents with the file's, up to `most` bytes.
bool folder_read(int at, const char *path, size_t most, struct buffer *out);

// Returns the file's first line, which the caller frees, or NULL.
char *folder_read_line(int at, const char *path);

// Adds the names in the folder, sorted, except those that begin with a dot.
bool folder_list(int at, const char *path, owned_text_list *names);

// Whether the text can only name an entry of a folder, and not lead out of it.
bool is_entry_name(const char *text);
