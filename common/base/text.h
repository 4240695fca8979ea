// Text helpers, and the ways to keep outside text (thread, file and function names) harmless in an output.
#pragma once

#include <stdbool.h>
#include <stddef.h>

struct buffer;

bool starts_with(const char *text, const char *prefix);
bool ends_with(const char *text, const char *suffix);

// Returns what follows the last slash.
const char *base_name(const char *path);

// Appends valid UTF-8 that stays on one line: an invalid byte becomes U+FFFD, and a control character
// or one of the ASCII characters in `reserved` becomes '_'. Unicode's line separators and bidirectional
// controls count as control characters.
void append_printable(struct buffer *out, const char *text, const char *reserved);

// Does the same in place, for callers that cannot allocate. Both kinds of fault become '?'.
void make_printable(char *text);

// Appends a quoted JSON string that is also safe inside an HTML script element.
void append_json_string(struct buffer *out, const char *text);

// Finds the name that someone probably meant: set `typed`, offer every valid name, then read `best`.
struct suggestion {
	const char *typed;
	const char *best; // The nearest name so far, borrowed; NULL before the first offer.
	size_t distance;
};

void suggestion_offer(struct suggestion *suggestion, const char *name);

// Whether `best` is near enough to pass for a slip of the hand.
bool suggestion_is_close(const struct suggestion *suggestion);
