// Finds the file that a probe names. The kernel ties a probe to an inode, so it must be the very file that
// the target runs, which in a container, or after an upgrade, is not the one at that path.
#pragma once

#include <sys/types.h>

#include "common/base/number_list.h"

struct error;

struct probed_file {
	int fd;
	char *path; // For messages.
	dev_t device;
	ino_t inode;
};

typedef ARRAY(struct probed_file) probed_file_list;

// `name` is a path, the name of a program, or that of a library, with or without ".so" and its version. Adds
// each file of that name which the processes have mapped. If there is none, it adds the file at that path, or
// else the one that the dynamic linker or the shell would find.
bool probed_files_find(const char *name, const number_list *pids, probed_file_list *out, struct error *err);
void probed_files_deinit(probed_file_list *files);
