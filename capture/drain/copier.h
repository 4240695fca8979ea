// A thread that copies a queue to a file or pipe, so that capture itself never waits for one.
#pragma once

#include <stdbool.h>

struct copier;
struct error;

// Opens the output and gives the socket for the queue's writer. The thread closes its end if a write fails.
struct copier *copier_start(const char *path, int *writer_socket, struct error *err);

// Call it after closing the writer. It waits for the last byte, then names the file or, without `keep`,
// removes it. The error for a closed pipe is of kind ERROR_READER_GONE.
bool copier_finish(struct copier *copier, bool keep, struct error *err);
