// Descriptors are defined in section 4.3 of the Java Virtual Machine Specification.
#include "symbolize/worker/demangle_java.h"

#include "common/base/buffer.h"

static const char *primitive_name(char letter)
{
	static const char *const names[] = { "Bbyte", "Cchar",  "Ddouble", "Ffloat",  "Iint",
					     "Jlong", "Sshort", "Vvoid",   "Zboolean" };
	for (size_t i = 0; i < COUNT_OF(names); i++)
		if (names[i][0] == letter)
			return names[i] + 1;
	return NULL;
}

// Each appends what it reads and returns what follows, or NULL if the text is not of its form.
static const char *append_class(const char *text, struct buffer *out)
{
	size_t length = strcspn(text, ";() ");
	if (text[0] != 'L' || length < 2 || text[length] != ';')
		return NULL;
	for (size_t i = 1; i < length; i++)
		buffer_append_u8(out, text[i] == '/' ? '.' : (uint8_t)text[i]);
	return text + length + 1;
}

static const char *append_type(const char *text, struct buffer *out)
{
	size_t dimensions = strspn(text, "[");
	const char *primitive = primitive_name(text[dimensions]);
	if (primitive)
		buffer_append_text(out, primitive);
	const char *rest = primitive ? text + dimensions + 1 : append_class(text + dimensions, out);
	while (dimensions--)
		buffer_append_text(out, "[]");
	return rest;
}

static const char *append_method(const char *text, struct buffer *out)
{
	size_t length = strcspn(text, "(");
	if (!length || !text[length])
		return NULL;
	buffer_printf(out, ".%.*s(", (int)length, text);
	const char *first = text + length + 1;
	for (text = first; text && *text != ')'; text = append_type(text, out))
		buffer_append_text(out, text == first ? "" : ", ");
	buffer_append_u8(out, ')');
	return text ? text + 1 : NULL;
}

bool demangle_java(const char *name, struct buffer *out)
{
	const size_t start = out->size;
	const char *method = append_class(name, out);
	const char *result = method ? append_method(method, out) : NULL;
	const size_t end = out->size;
	const char *rest =
		result ? append_type(result, out) : NULL; // It is checked, and left out as in perf.
	bool is_whole = rest && !*rest;
	out->size = is_whole ? end : start;
	return is_whole;
}
