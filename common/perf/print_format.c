#include "common/perf/print_format.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_TEXT_BYTES = 64 * 1024, MAX_NESTING = 64, MAX_OPERATORS = 4096, MAX_INDEX = 1024 };

// Returns the closing quote, or the end of the text.
static const char *skip_quoted(const char *opening)
{
	const char *next = opening + 1;
	for (; *next && *next != *opening; next++)
		next += *next == '\\' && next[1];
	return next;
}

// Reads a number that may be in brackets, and returns what follows it, or NULL if there is none.
static const char *take_constant(const char *text, unsigned long long *value)
{
	size_t brackets = 0;
	for (; *text == ' ' || *text == '('; text++)
		brackets += *text == '(';
	if (!isdigit((unsigned char)*text))
		return NULL;
	char *end;
	*value = strtoull(text, &end, 0);
	text = end + strspn(end, "uUlL");
	for (; *text == ' ' || (brackets && *text == ')'); text++)
		brackets -= *text == ')';
	return brackets ? NULL : text;
}

static bool is_harmless_operand(const char *symbol)
{
	unsigned long long value = 0;
	const char *rest = take_constant(symbol + 1, &value);
	if (*symbol == '[')
		return rest && *rest == ']' && value < MAX_INDEX;
	return rest && (int)value > 0;
}

bool print_format_is_harmless(const char *text)
{
	if (strlen(text) > MAX_TEXT_BYTES)
		return false;
	int nesting = 0, operators = 0;
	for (const char *next = text; *next; next++) {
		if (*next == '"' || *next == '\'') {
			if (!*(next = skip_quoted(next)))
				return false;
		} else if (strchr("/%[", *next) && !is_harmless_operand(next)) {
			return false;
		}
		nesting += !!strchr("({", *next) - !!strchr(")}", *next);
		operators += !!strchr("+-*/%&|^<>=!~?", *next);
		if (nesting < 0 || nesting > MAX_NESTING || operators > MAX_OPERATORS)
			return false;
	}
	return true;
}
