// Splits protobuf text format into tokens. The text is untrusted and need not be NUL-terminated.
#pragma once

#include "common/base/buffer.h"
#include "common/base/error.h"

// Both count from 1, and the column in characters.
struct position {
	uint32_t line, column;
};

enum token_kind {
	TOKEN_END,
	TOKEN_WORD,   // A name or a number, with its minus sign.
	TOKEN_STRING, // Adjacent strings are one token.
	TOKEN_SYMBOL, // One of {}<>[]:=,;/
};

struct lexer {
	const char *file_name;
	const char *next, *end;
	struct position next_position;
	uint32_t long_string_line; // Where the first string that spans lines began, or 0.

	// The current token.
	enum token_kind kind;
	struct position position;
	struct buffer text; // With escapes resolved.
};

// The name and the text must outlive the lexer. Call lexer_advance for the first token.
void lexer_init(struct lexer *lexer, const char *file_name, const char *text, size_t size);
void lexer_deinit(struct lexer *lexer);
bool lexer_advance(struct lexer *lexer, struct error *err);

// Whether the current token is one of these symbols.
bool lexer_is_at(const struct lexer *lexer, const char *symbols);

// Fills *err with "FILE:LINE:COLUMN: MESSAGE" and kind ERROR_MISUSE.
__attribute__((format(printf, 4, 5))) struct error *lexer_error(const struct lexer *lexer, struct position at,
								struct error *err, const char *format, ...);
#define fail_at(...) error_as_false(lexer_error(__VA_ARGS__))

// Fails with "expected WANTED, found" and the current token.
bool lexer_fail_expecting(struct lexer *lexer, const char *wanted, struct error *err);
