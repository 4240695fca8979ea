// Makes C++, Rust and D names readable, without parameter lists or hashes, as perf shows them.
#pragma once

#include <stdbool.h>

struct buffer;

// Appends the readable name. Returns false, and appends nothing, for a name that is not mangled, is
// malformed, or is longer than 32 KB. A readable name is cut at 64 KB and then ends in "...".
bool demangle(const char *name, struct buffer *out);
