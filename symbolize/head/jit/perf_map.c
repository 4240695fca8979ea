#include "symbolize/head/jit/log_format.h"

#include <ctype.h>

enum { MAX_LINE_BYTES = 1024 * 1024 };

// Takes a number, with or without "0x", and the blanks that must follow it.
static bool take_hex(const char **text, uint64_t *out)
{
	char *end;
	if (!isxdigit((unsigned char)**text))
		return false;
	*out = strtoull(*text, &end, 16);
	*text = end + strspn(end, " \t");
	return *text != end;
}

enum parse_result perf_map_parse(struct cursor *in, struct code_map *map)
{
	for (const uint8_t *end; in->left && (end = memchr(in->next, '\n', in->left));) {
		size_t length = (size_t)(end - in->next);
		const char *bytes = (const char *)cursor_take(in, length + 1, 1);
		SCOPED_FREE char *line = xstrndup(bytes, length - (length && end[-1] == '\r'));
		struct code code = { .name = line + strspn(line, " \t") };
		if (take_hex(&code.name, &code.start) && take_hex(&code.name, &code.size) &&
		    !code_map_add(map, &code))
			return PARSE_TOO_LARGE;
	}
	return in->left > MAX_LINE_BYTES ? PARSE_DAMAGED : PARSE_NEEDS_MORE;
}
