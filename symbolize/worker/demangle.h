// Makes C++, Rust, D, OCaml and Java names readable, as perf shows them: without hashes and, except for Java,
// without parameter lists.
#pragma once

#include <stdbool.h>

struct buffer;

// Appends the readable name. Returns false, and appends nothing, for a name that is not mangled, is
// malformed, or is longer than 32 KB. A readable name is cut at 64 KB and then ends in "...".
bool demangle(const char *name, struct buffer *out);
