#include "capture/config/lexer.h"

#include <ctype.h>
#include <stdarg.h>
#include <stdio.h>

#define BYTE_ORDER_MARK "\xef\xbb\xbf"
#define NO_BREAK_SPACE "\xc2\xa0" // Comes with text copied from a web page.

enum { END_OF_TEXT = -1 };

static int peek(const struct lexer *lexer)
{
	return lexer->next < lexer->end ? (uint8_t)*lexer->next : END_OF_TEXT;
}

static bool is_one_of(int character, const char *set)
{
	return character > 0 && strchr(set, character);
}

static bool is_continuation_byte(int byte)
{
	return byte >= 0x80 && byte < 0xc0;
}

// Consumes a byte, which must exist. A line end of any convention comes out as one '\n'.
static int take(struct lexer *lexer)
{
	int byte = (uint8_t)*lexer->next++;
	if (byte != '\r' && byte != '\n') {
		lexer->next_position.column += !is_continuation_byte(byte);
		return byte;
	}
	if (byte == '\r' && peek(lexer) == '\n')
		lexer->next++;
	lexer->next_position = (struct position){ lexer->next_position.line + 1, 1 };
	return '\n';
}

static bool skip_bytes(struct lexer *lexer, const char *bytes)
{
	size_t size = strlen(bytes);
	if ((size_t)(lexer->end - lexer->next) < size || memcmp(lexer->next, bytes, size) != 0)
		return false;
	lexer->next += size;
	return true;
}

static void skip_blanks(struct lexer *lexer)
{
	for (;;) {
		if (peek(lexer) == '#') {
			while (peek(lexer) != END_OF_TEXT && take(lexer) != '\n')
				;
		} else if (isspace(peek(lexer))) {
			take(lexer);
		} else if (skip_bytes(lexer, NO_BREAK_SPACE)) {
			lexer->next_position.column++;
		} else if (!skip_bytes(lexer, BYTE_ORDER_MARK)) {
			return;
		}
	}
}

// Consumes up to `most` digits and returns how many there were.
static int take_digits(struct lexer *lexer, uint32_t base, int most, uint32_t *value)
{
	int count = 0;
	for (*value = 0; count < most && isxdigit(peek(lexer)); count++) {
		uint32_t digit = isdigit(peek(lexer)) ? peek(lexer) - '0' : tolower(peek(lexer)) - 'a' + 10;
		if (digit >= base)
			break;
		take(lexer);
		*value = *value * base + digit;
	}
	return count;
}

static void append_code_point(struct buffer *out, uint32_t code)
{
	static const uint8_t lead_marks[] = { 0, 0xc0, 0xe0, 0xf0 };
	int continuations = (code >= 0x80) + (code >= 0x800) + (code >= 0x10000);
	buffer_append_u8(out, lead_marks[continuations] | code >> 6 * continuations);
	while (continuations--)
		buffer_append_u8(out, 0x80 | (code >> 6 * continuations & 0x3f));
}

static bool read_unicode_escape(struct lexer *lexer, int digits)
{
	uint32_t code, low;
	if (take_digits(lexer, 16, digits, &code) != digits)
		return false;
	if (code >= 0xd800 && code < 0xdc00 && skip_bytes(lexer, "\\u")) {
		lexer->next_position.column += 2;
		if (take_digits(lexer, 16, 4, &low) != 4 || low < 0xdc00 || low >= 0xe000)
			return false;
		code = 0x10000 + ((code - 0xd800) << 10) + (low - 0xdc00);
	}
	if (code > 0x10ffff || (code >= 0xd800 && code < 0xe000))
		return false;
	append_code_point(&lexer->text, code);
	return true;
}

// Reads what follows a backslash.
static bool read_escape(struct lexer *lexer)
{
	static const char letters[] = "\\'\"?abfnrtv", meanings[] = "\\'\"?\a\b\f\n\r\t\v";
	uint32_t byte;
	if (is_one_of(peek(lexer), "uU"))
		return read_unicode_escape(lexer, take(lexer) == 'u' ? 4 : 8);
	if (is_one_of(peek(lexer), letters)) {
		byte = (uint8_t)meanings[strchr(letters, take(lexer)) - letters];
	} else if (is_one_of(peek(lexer), "xX")) {
		take(lexer);
		if (!take_digits(lexer, 16, 2, &byte))
			return false;
	} else if (!take_digits(lexer, 8, 3, &byte) || byte > UINT8_MAX) {
		return false;
	}
	buffer_append_u8(&lexer->text, byte);
	return true;
}

static bool read_string(struct lexer *lexer, struct error *err)
{
	struct position start = lexer->next_position;
	int quote = take(lexer);
	while (peek(lexer) != END_OF_TEXT) {
		struct position at = lexer->next_position;
		int byte = take(lexer);
		if (byte == quote) {
			if (at.line != start.line && !lexer->long_string_line)
				lexer->long_string_line = start.line;
			return true;
		}
		if (byte != '\\')
			buffer_append_u8(&lexer->text, byte);
		else if (!read_escape(lexer))
			return fail_at(lexer, at, err, "invalid escape; a backslash is written \\\\");
	}
	return fail_at(lexer, start, err, "this string has no closing quote");
}

static void read_word(struct lexer *lexer)
{
	do
		buffer_append_u8(&lexer->text, take(lexer));
	while (isalnum(peek(lexer)) || is_one_of(peek(lexer), "_.+-"));
}

static bool fail_on_character(struct lexer *lexer, struct error *err)
{
	struct position at = lexer->position;
	int byte = take(lexer);
	if (byte >= 0xfe)
		return fail_at(lexer, at, err, "this looks like UTF-16; save the config as UTF-8");
	if (iscntrl(byte))
		return fail_at(lexer, at, err, "unexpected byte 0x%02x; a config must be text, in UTF-8",
			       byte);
	buffer_append_u8(&lexer->text, byte);
	while (is_continuation_byte(peek(lexer)) && lexer->text.size < 4)
		buffer_append_u8(&lexer->text, take(lexer));
	return fail_at(lexer, at, err, "unexpected character '%s'%s", buffer_text(&lexer->text),
		       isascii(byte) ? "" : "; text belongs in straight quotes");
}

bool lexer_advance(struct lexer *lexer, struct error *err)
{
	skip_blanks(lexer);
	lexer->position = lexer->next_position;
	lexer->text.size = 0;
	int first = peek(lexer);
	if (first == END_OF_TEXT) {
		lexer->kind = TOKEN_END;
	} else if (is_one_of(first, "\"'")) {
		lexer->kind = TOKEN_STRING;
		for (; is_one_of(peek(lexer), "\"'"); skip_blanks(lexer))
			if (!read_string(lexer, err))
				return false;
	} else if (skip_bytes(lexer, "//") || skip_bytes(lexer, "/*")) {
		return fail_at(lexer, lexer->position, err, "comments start with #");
	} else if (is_one_of(first, "{}<>[]:=,;/")) {
		lexer->kind = TOKEN_SYMBOL;
		buffer_append_u8(&lexer->text, take(lexer));
	} else if (isalnum(first) || is_one_of(first, "_.-")) {
		lexer->kind = TOKEN_WORD;
		read_word(lexer);
	} else {
		return fail_on_character(lexer, err);
	}
	return true;
}

void lexer_init(struct lexer *lexer, const char *file_name, const char *text, size_t size)
{
	*lexer = (struct lexer){ file_name, text, text + size, .next_position = { 1, 1 } };
}

void lexer_deinit(struct lexer *lexer)
{
	buffer_deinit(&lexer->text);
}

bool lexer_is_at(const struct lexer *lexer, const char *symbols)
{
	return lexer->kind == TOKEN_SYMBOL && is_one_of(lexer->text.bytes[0], symbols);
}

struct error *lexer_error(const struct lexer *lexer, struct position at, struct error *err,
			  const char *format, ...)
{
	char cause[sizeof(err->message) / 2], hint[64] = "";
	va_list args;
	va_start(args, format);
	vsnprintf(cause, sizeof(cause), format, args);
	va_end(args);
	// Strings may span lines, so a forgotten quote only shows further down.
	if (lexer->long_string_line)
		snprintf(hint, sizeof(hint), " (is a quote missing on line %u?)", lexer->long_string_line);
	return error_set(err, ERROR_MISUSE, "%s:%u:%u: %s%s", lexer->file_name, at.line, at.column, cause,
			 hint);
}

bool lexer_fail_expecting(struct lexer *lexer, const char *wanted, struct error *err)
{
	if (lexer->kind == TOKEN_END)
		return fail_at(lexer, lexer->position, err, "expected %s, found the end of the file", wanted);
	return fail_at(lexer, lexer->position, err, "expected %s, found %s'%.60s'", wanted,
		       lexer->kind == TOKEN_STRING ? "the string " : "", buffer_text(&lexer->text));
}
