// Sources of the vDSO, the one module that has no file. Each returns a descriptor of a copy, or -1.
#pragma once

#include "common/process/finder.h"

int vdso_from_image(const void *image, size_t size);

// Tries our own, the process's and perf's cached one. A candidate must have the wanted build id, or if
// the recording has none, come from the recorded kernel.
int vdso_find(const struct wanted_file *wanted, bool is_32_bit, bool is_this_kernel);
