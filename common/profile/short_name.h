// Shortens the name of a function so that what tells it from others stays: its own name, and then its scope.
#pragma once

#include <stdbool.h>
#include <stddef.h>

struct buffer;

static inline bool starts_character(char utf8_byte)
{
	return (utf8_byte & 0xc0) != 0x80;
}

// The columns that the character at this byte takes on a terminal; 0 for its later bytes.
size_t character_width(const char *text);

// The same for all of a text in valid UTF-8.
size_t text_width(const char *text);

// Appends the name, which must be valid UTF-8, in at most `width` columns, which must be 3 or more.
// Template and call arguments give way first, the innermost before the others, as in
// "std::vector<…>::push_back(…)". Then outer scopes do, and last the end of the name itself.
void append_short_name(struct buffer *out, const char *name, size_t width);
