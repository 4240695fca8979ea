#include "common/base/text.h"

#include <ctype.h>

#include "common/base/buffer.h"

bool starts_with(const char *text, const char *prefix)
{
	return !strncmp(text, prefix, strlen(prefix));
}

bool ends_with(const char *text, const char *suffix)
{
	size_t length = strlen(text), suffix_length = strlen(suffix);
	return length >= suffix_length && !strcmp(text + length - suffix_length, suffix);
}

const char *base_name(const char *path)
{
	const char *slash = strrchr(path, '/');
	return slash ? slash + 1 : path;
}

enum { REPLACEMENT_CHARACTER = 0xfffd };

struct character {
	uint32_t code;
	const char *bytes; // Valid UTF-8.
	size_t size;
};

// Consumes one character. A byte that does not begin a well-formed one yields U+FFFD.
static inline struct character take_character(const char **text)
{
	static const uint32_t least_code[] = { 0, 0, 0x80, 0x800, 0x10000 };
	static const struct character replacement = { REPLACEMENT_CHARACTER, "\xef\xbf\xbd", 3 };
	const char *start = (*text)++;
	uint8_t first = (uint8_t)*start;
	if (isascii(first))
		return (struct character){ first, start, 1 };
	size_t size = first >= 0xf8 ? 0 : first >= 0xf0 ? 4 : first >= 0xe0 ? 3 : first >= 0xc0 ? 2 : 0;
	uint32_t code = first & (0x7f >> size);
	for (size_t i = 1; i < size; i++) {
		if ((start[i] & 0xc0) != 0x80)
			return replacement;
		code = code << 6 | (start[i] & 0x3f);
	}
	bool is_surrogate = code >= 0xd800 && code < 0xe000;
	if (!size || code < least_code[size] || code > 0x10ffff || is_surrogate)
		return replacement;
	*text = start + size;
	return (struct character){ code, start, size };
}

// Terminals obey the C1 controls as they do ASCII's, some readers end a line at Unicode's separators, and the
// bidirectional controls reorder the text that follows a name.
static bool is_control(uint32_t code)
{
	if (code < 0xa0)
		return code < ' ' || code >= 0x7f;
	return code == 0x61c || code == 0x200e || code == 0x200f || (code >= 0x2028 && code <= 0x202e) ||
	       (code >= 0x2066 && code <= 0x2069);
}

void append_printable(struct buffer *out, const char *text, const char *reserved)
{
	while (*text) {
		struct character next = take_character(&text);
		if (is_control(next.code) || (next.size == 1 && strchr(reserved, *next.bytes)))
			buffer_append_u8(out, '_');
		else if (next.size == 1)
			buffer_append_u8(out, (uint8_t)next.code);
		else
			buffer_append(out, next.bytes, next.size);
	}
}

void make_printable(char *text)
{
	char *end = text;
	for (const char *rest = text; *rest;) {
		const char *start = rest;
		struct character next = take_character(&rest);
		if (is_control(next.code) || next.bytes != start)
			*end++ = '?';
		else
			end = (char *)memmove(end, next.bytes, next.size) + next.size;
	}
	*end = '\0';
}

void append_json_string(struct buffer *out, const char *text)
{
	buffer_append_u8(out, '"');
	while (*text) {
		struct character next = take_character(&text);
		if (is_control(next.code) || next.code == '<')
			buffer_printf(out, "\\u%04x", next.code);
		else if (next.code == '"' || next.code == '\\')
			buffer_printf(out, "\\%c", *next.bytes);
		else
			buffer_append(out, next.bytes, next.size);
	}
	buffer_append_u8(out, '"');
}

// Counts insertions, deletions, changes and swaps of neighbours, ignoring case and all past the limit.
static size_t edit_distance(const char *a, const char *b)
{
	enum { LIMIT = 96 };
	size_t a_length = strnlen(a, LIMIT), b_length = strnlen(b, LIMIT);
	uint8_t cost[LIMIT + 1][LIMIT + 1];
	for (size_t i = 0; i <= a_length; i++) {
		for (size_t j = 0; j <= b_length; j++) {
			if (!i || !j) {
				cost[i][j] = (uint8_t)(i + j);
				continue;
			}
			int change = tolower((uint8_t)a[i - 1]) != tolower((uint8_t)b[j - 1]);
			int best = MIN(MIN(cost[i - 1][j], cost[i][j - 1]) + 1, cost[i - 1][j - 1] + change);
			if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1])
				best = MIN(best, cost[i - 2][j - 2] + 1);
			cost[i][j] = (uint8_t)best;
		}
	}
	return cost[a_length][b_length];
}

void suggestion_offer(struct suggestion *suggestion, const char *name)
{
	size_t distance = edit_distance(suggestion->typed, name);
	// Letters are left out more often than added.
	if (!suggestion->best || distance < suggestion->distance ||
	    (distance == suggestion->distance && strlen(name) > strlen(suggestion->best))) {
		suggestion->best = name;
		suggestion->distance = distance;
	}
}

bool suggestion_is_close(const struct suggestion *suggestion)
{
	return suggestion->best && suggestion->distance <= 1 + strlen(suggestion->typed) / 4;
}
