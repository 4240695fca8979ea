#include "common/profile/short_name.h"

#include <limits.h>
#include <locale.h>
#include <wchar.h>

#include "common/base/buffer.h"
#include "common/base/text.h"

#define ELLIPSIS "\u2026"

enum { DEEPEST_KEPT = 2 }; // Of nested argument lists.

size_t character_width(const char *text)
{
	static locale_t utf8;
	if (!(*text & 0x80) || !starts_character(*text))
		return starts_character(*text);
	utf8 = utf8 ?: newlocale(LC_CTYPE_MASK, "C.UTF-8", 0);
	const locale_t before = uselocale(utf8);
	wchar_t character = 0;
	mbrtowc(&character, text, strnlen(text, MB_LEN_MAX), &(mbstate_t){ 0 });
	int width = character ? wcwidth(character) : 1;
	uselocale(before);
	return width < 0 ? 1 : (size_t)width;
}

size_t text_width(const char *text)
{
	size_t width = 0;
	for (; *text; text++)
		width += character_width(text);
	return width;
}

// How many bytes belong together here. The brackets in operator<< and -> open and close nothing.
static size_t token_length(const char *text)
{
	static const char *const tokens[] = { "operator<=>", "operator<<", "operator>>", "operator->",
					      "operator()",  "operator<",  "operator>",  "->" };
	for (size_t i = 0; i < COUNT_OF(tokens) && (*text == 'o' || *text == '-'); i++)
		if (starts_with(text, tokens[i]))
			return strlen(tokens[i]);
	return 1;
}

static bool is_opening(char character)
{
	return character == '<' || character == '(';
}

// Returns the bracket that closes the one given, or the end of the text.
static const char *closing_bracket(const char *text)
{
	for (size_t depth = 0; *text; text += token_length(text)) {
		depth += is_opening(*text);
		if ((*text == '>' || *text == ')') && !--depth)
			break;
	}
	return text;
}

// Other brackets hold a part of the scope: (anonymous namespace), Go's pkg.(*Type), and Rust's <Type as
// Trait> and <impl Trait for Type>.
static bool opens_arguments(const char *name, const char *bracket)
{
	if (bracket == name || !is_opening(*bracket))
		return false;
	if (bracket[-1] == ':')
		return *bracket == '<' && !starts_with(bracket, "<impl ");
	if (bracket[-1] == ' ') // As in operator<< <char>.
		return *bracket == '<' && bracket - name > 1 && is_opening(bracket[-2]);
	return bracket[-1] != '.' && (bracket[-1] != '<' || *bracket == '(');
}

// Copies the name, with an ellipsis for the arguments that lie within more than `kept_depth` others.
static void collapse(struct buffer *out, const char *name, size_t kept_depth)
{
	const char *closings[DEEPEST_KEPT];
	size_t depth = 0;
	for (const char *next = name; *next;) {
		depth -= depth && next == closings[depth - 1];
		const char *closing = opens_arguments(name, next) ? closing_bracket(next) : NULL;
		size_t length = token_length(next);
		buffer_append(out, next, length);
		next += length;
		if (closing && depth < kept_depth) {
			closings[depth++] = closing;
		} else if (closing && closing > next) {
			buffer_append_text(out, ELLIPSIS);
			next = closing;
		}
	}
}

// Returns where the name goes on after its outermost scope, or NULL if it has none.
static const char *after_scope(const char *name)
{
	for (const char *next = name; *next; next += token_length(next)) {
		if (is_opening(*next) && !*(next = closing_bracket(next)))
			break;
		if (next > name && (starts_with(next, "::") || *next == '/'))
			return next;
	}
	return NULL;
}

void append_short_name(struct buffer *out, const char *name, size_t width)
{
	SCOPED_BUFFER struct buffer collapsed = { 0 };
	const char *rest = name;
	for (size_t depth = DEEPEST_KEPT + 1; depth-- && text_width(rest) > width;) {
		collapsed.size = 0;
		collapse(&collapsed, name, depth);
		rest = buffer_text(&collapsed);
	}
	size_t length = text_width(rest);
	if (length > width && after_scope(rest)) {
		buffer_append_text(out, ELLIPSIS);
		width--;
	}
	for (const char *inner; length > width && (inner = after_scope(rest));)
		for (; rest < inner; rest++)
			length -= character_width(rest);
	const char *end = rest + strlen(rest);
	for (size_t left = length; length > width && left >= width;)
		left -= character_width(--end);
	buffer_append(out, rest, (size_t)(end - rest));
	if (length > width)
		buffer_append_text(out, ELLIPSIS);
}
