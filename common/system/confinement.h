// Gives up, for good, the rights that a process does not use. docs/security.md tells what each one keeps.
// Where the system refuses a step, the others are still taken and the run goes on.
#pragma once

#include <stdbool.h>
#include <sys/types.h>

struct error;

// For a worker, which from then on can only compute and use the descriptors that it has or is sent.
// Returns false, with the first step that failed, if it is not fully confined.
bool confine_worker(struct error *err);

// For a head, which still opens any process's files, and starts, confines and ends workers.
void confine_head(void);

// For a process that only reads and writes the user's files.
void confine_to_files(void);

// Opens a regular file as open_regular does, but only if that user and group may read it. A relative path
// starts at the descriptor `folder`. A process that is not root cannot take on another user, and opens it as
// itself.
int open_regular_as(int folder, const char *path, uid_t user, gid_t group);
