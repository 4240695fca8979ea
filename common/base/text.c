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

// Returns the length of the well-formed multi-byte sequence at `text`, or 0.
static size_t sequence_length(const uint8_t *text)
{
	static const uint32_t least_code[] = { 0, 0, 0x80, 0x800, 0x10000 };
	size_t length = text[0] >= 0xf8   ? 0
			: text[0] >= 0xf0 ? 4
			: text[0] >= 0xe0 ? 3
			: text[0] >= 0xc0 ? 2
					  : 0;
	uint32_t code = text[0] & (0x7f >> length);
	for (size_t i = 1; i < length; i++) {
		if ((text[i] & 0xc0) != 0x80)
			return 0;
		code = code << 6 | (text[i] & 0x3f);
	}
	bool is_surrogate = code >= 0xd800 && code < 0xe000;
	return code < least_code[length] || code > 0x10ffff || is_surrogate ? 0 : length;
}

// Appends the non-ASCII character at `text`, or U+FFFD for one bad byte, and returns what follows.
static const char *append_sequence(struct buffer *out, const char *text)
{
	size_t length = sequence_length((const uint8_t *)text);
	if (length)
		buffer_append(out, text, length);
	else
		buffer_append_text(out, "\xef\xbf\xbd");
	return text + MAX(length, 1);
}

void append_printable(struct buffer *out, const char *text, const char *reserved)
{
	while (*text) {
		if (!isascii(*text)) {
			text = append_sequence(out, text);
			continue;
		}
		buffer_append_u8(out, iscntrl(*text) || strchr(reserved, *text) ? '_' : (uint8_t)*text);
		text++;
	}
}

void append_utf8(struct buffer *out, const char *text)
{
	while (*text) {
		if (isascii(*text))
			buffer_append_u8(out, (uint8_t)*text++);
		else
			text = append_sequence(out, text);
	}
}

void append_json_string(struct buffer *out, const char *text)
{
	buffer_append_u8(out, '"');
	while (*text) {
		if (!isascii(*text))
			text = append_sequence(out, text);
		else if (iscntrl(*text) || *text == '<')
			buffer_printf(out, "\\u%04x", *text++);
		else if (*text == '"' || *text == '\\')
			buffer_printf(out, "\\%c", *text++);
		else
			buffer_append_u8(out, (uint8_t)*text++);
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
