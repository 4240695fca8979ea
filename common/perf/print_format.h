// libtraceevent evaluates a tracepoint's "print fmt" as the kernel's own, without guarding against a
// hostile one. This screens out those that would fail only for some payloads, which no trial finds.
#pragma once

#include <stdbool.h>

// False if it is too long, nests too deeply, divides by anything but a positive constant, or indexes an
// array by anything but a small one.
bool print_format_is_harmless(const char *text);
