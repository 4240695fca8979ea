// Messages that carry descriptors over a Unix socket, and the shared memory that is passed that way.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <sys/types.h>

struct error;

enum { MAX_FDS_PER_MESSAGE = 8 };

// Never blocks and raises no SIGPIPE.
bool send_with_fds(int socket, const void *bytes, size_t size, const int *fds, size_t fd_count);

// Waits for a message of exactly `size` bytes. `fds` has room for *fd_count, which becomes the number
// received.
bool receive_with_fds(int socket, void *bytes, size_t size, int *fds, size_t *fd_count);

// Returns a descriptor of `size` zero bytes, which take no memory until written; or -1.
int shared_memory_create(const char *name, size_t size, struct error *err);

// Returns NULL on failure. The mapping stays out of core files, since it may hold raw stacks.
void *shared_memory_map(int fd, size_t offset, size_t size, bool is_writable, struct error *err);
