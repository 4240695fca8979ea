// How probes are written: uprobe:FILE:FUNCTION, uretprobe:FILE:FUNCTION, usdt:FILE:PROVIDER:NAME and
// kprobe:FUNCTION.
#pragma once

#include <stdbool.h>
#include <stddef.h>

struct error;

enum probe_kind { PROBE_ENTRY, PROBE_RETURN, PROBE_MARKER, PROBE_KERNEL };

struct probe {
	enum probe_kind kind;
	char *file; // As typed; NULL for the kernel.
	char *name; // FUNCTION, or PROVIDER:NAME.
};

// If the text starts with a probe, returns how long that is, and else 0. A path or a C++ name may hold the
// slashes, colons, commas and braces that elsewhere in an event list are punctuation.
size_t probe_length(const char *text);

// "uprobe:"
const char *probe_prefix(enum probe_kind kind);

// Splits all of the text. Parts that are absent are "".
bool probe_split(const char *text, struct probe *out);

// As probe_split, but a part that is absent is an error.
bool probe_parse(const char *text, struct probe *out, struct error *err);

void probe_deinit(struct probe *probe);
