// CPython, from 3.11 on. Its other half, which runs in the kernel, is capture/bpf/kernel/python*.h.
#pragma once

#include "capture/bpf/interpreter.h"
#include "capture/bpf/python/layout.h"

extern const struct interpreter python_interpreter;

enum { OLDEST_PYTHON_MINOR = 11, NEWEST_PYTHON_MINOR = 15 };

// `runtime` holds the first bytes of _PyRuntime, where versions from 3.13 publish their offsets. Returns
// false if the version is not known, or its offsets make no sense.
bool python_layout_of(uint32_t minor_version, const uint8_t *runtime, size_t size, struct python_layout *out);

bool python_decode(const struct raw_code *raw, struct decoded_code *out);

enum frames_end python_copy_sleeper(struct copy_writer *writer, const void *process,
				    const struct sleeping_thread *thread, uint64_t seed);
