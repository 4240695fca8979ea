#include "capture/config/scalar.h"

#include <ctype.h>
#include <errno.h>
#include <inttypes.h>

#include "common/base/text.h"
#include "common/base/units.h"

static bool fail_expecting(struct lexer *lexer, const char *what, const ProtobufCFieldDescriptor *field,
			   struct error *err)
{
	SCOPED_FREE char *wanted = xasprintf("%s for %s", what, field->name);
	return lexer_fail_expecting(lexer, wanted, err);
}

static bool read_text(struct lexer *lexer, const ProtobufCFieldDescriptor *field, char **out,
		      struct error *err)
{
	if (lexer->kind != TOKEN_STRING)
		return fail_expecting(lexer, "a quoted string", field, err);
	const char *text = buffer_text(&lexer->text);
	if (strlen(text) != lexer->text.size)
		return fail_at(lexer, lexer->position, err, "%s cannot hold a zero byte", field->name);
	*out = xstrdup(text);
	return true;
}

static bool read_bool(struct lexer *lexer, const ProtobufCFieldDescriptor *field, protobuf_c_boolean *out,
		      struct error *err)
{
	static const char *const spellings[] = { "false", "true", "False", "True", "f", "t", "0", "1" };
	for (size_t i = 0; lexer->kind == TOKEN_WORD && i < COUNT_OF(spellings); i++) {
		if (!strcmp(buffer_text(&lexer->text), spellings[i])) {
			*out = i % 2;
			return true;
		}
	}
	return fail_expecting(lexer, "true or false", field, err);
}

static bool read_enum(struct lexer *lexer, const ProtobufCFieldDescriptor *field, int *out, struct error *err)
{
	if (lexer->kind != TOKEN_WORD)
		return fail_expecting(lexer, "a name without quotes", field, err);
	const ProtobufCEnumDescriptor *type = field->descriptor;
	struct suggestion nearest = { .typed = buffer_text(&lexer->text) };
	uint64_t number = UINT64_MAX;
	parse_count(nearest.typed, &number);
	for (const ProtobufCEnumValue *value = type->values; value < type->values + type->n_values; value++) {
		if ((uint64_t)value->value == number || !strcmp(value->name, nearest.typed)) {
			*out = value->value;
			return true;
		}
		if (value->value) // Zero stands for "unknown", which nobody means.
			suggestion_offer(&nearest, value->name);
	}
	return fail_at(lexer, lexer->position, err, "unknown value '%.60s' for %s; did you mean '%s'?",
		       nearest.typed, field->name, nearest.best);
}

static uint64_t largest_magnitude(ProtobufCType type, bool is_negative)
{
	if (type == PROTOBUF_C_TYPE_INT32)
		return (uint64_t)INT32_MAX + is_negative;
	return is_negative ? 0 : type == PROTOBUF_C_TYPE_UINT32 ? UINT32_MAX : UINT64_MAX;
}

static bool read_integer(struct lexer *lexer, const ProtobufCFieldDescriptor *field, void *out,
			 struct diagnostics *diagnostics, struct error *err)
{
	const char *word = buffer_text(&lexer->text);
	bool is_negative = *word == '-';
	const char *digits = word + is_negative;
	if (lexer->kind != TOKEN_WORD || !isdigit((uint8_t)*digits))
		return fail_expecting(lexer, "a whole number", field, err);
	bool is_hex = digits[0] == '0' && tolower((uint8_t)digits[1]) == 'x';
	char *rest;
	errno = 0;
	uint64_t magnitude = strtoull(digits, &rest, is_hex ? 16 : 10);
	const char *fraction = !is_hex && *rest == '.' ? rest + 1 : "";
	if (*(*rest == '.' && !is_hex ? fraction + strspn(fraction, "0123456789") : rest))
		return fail_expecting(lexer, "a whole number", field, err);
	if (errno == ERANGE || magnitude > largest_magnitude(field->type, is_negative))
		return fail_at(lexer, lexer->position, err, "%.60s is out of range for %s", word,
			       field->name);

	bool looks_octal = !is_hex && digits[0] == '0' && magnitude > 7;
	if (looks_octal || fraction[strspn(fraction, "0")])
		diagnostics_warn(diagnostics, "%s:%u: %s %.60s is read as %s%" PRIu64 ", as in Perfetto",
				 lexer->file_name, lexer->position.line, field->name, word,
				 is_negative ? "-" : "", magnitude);
	if (field->type == PROTOBUF_C_TYPE_UINT64)
		*(uint64_t *)out = magnitude;
	else
		*(uint32_t *)out = (uint32_t)(is_negative ? -magnitude : magnitude);
	return true;
}

bool scalar_read(struct lexer *lexer, const ProtobufCFieldDescriptor *field, void *out,
		 struct diagnostics *diagnostics, struct error *err)
{
	switch (field->type) {
	case PROTOBUF_C_TYPE_STRING:
		return read_text(lexer, field, out, err);
	case PROTOBUF_C_TYPE_BOOL:
		return read_bool(lexer, field, out, err);
	case PROTOBUF_C_TYPE_ENUM:
		return read_enum(lexer, field, out, err);
	default:
		return read_integer(lexer, field, out, diagnostics, err);
	}
}
