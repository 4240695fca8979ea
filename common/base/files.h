// Small helpers for descriptors and whole files. Those without an error argument leave the cause in errno.
#pragma once

#include <stdbool.h>
#include <stddef.h>

struct buffer;
struct error;

// Writes everything, waiting if the descriptor is non-blocking.
bool write_all(int fd, const void *bytes, size_t size);

// Opens a regular file for reading, or returns -1 (EINVAL for any other kind of file).
// A FIFO or device at the path is never opened, so it can neither block nor react.
int open_regular(const char *path);

// Puts into words the errno value that open_regular has left.
const char *open_regular_cause(int number);

// Appends all that is left to read. Fails with EFBIG beyond `limit` bytes.
bool read_all(int fd, size_t limit, struct buffer *out);
bool read_file(const char *path, size_t limit, struct buffer *out, struct error *err);

// Reads the number in a /proc or /sys file.
bool read_number_file(const char *path, long long *out);

// Lifts the soft limit on open descriptors to the hard one.
void raise_descriptor_limit(void);

// Fills the place of each closed standard descriptor with one that fails as a closed one would, so that
// nothing opened later is taken for it.
void reserve_standard_descriptors(void);

// Returns the path of one of our programs if it lies beside this one, or else its bare name, to be looked for
// on PATH. It is the caller's to free.
char *locate_program(const char *name);
