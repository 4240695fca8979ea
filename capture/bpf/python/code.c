// Decodes a code object's strings and its table of locations (InternalDocs/code_objects.md in CPython).
#include "capture/bpf/python/python.h"

#include "common/base/cursor.h"

// A file name that was not UTF-8 has its stray bytes kept as these surrogates.
enum { FIRST_ESCAPE = 0xdc80, LAST_ESCAPE = 0xdcff, REPLACEMENT = 0xfffd, LAST_CHARACTER = 0x10ffff };

static void append_character(struct buffer *out, uint32_t character)
{
	if (!character || character > LAST_CHARACTER)
		character = REPLACEMENT;
	if (character < 0x80 || (character >= FIRST_ESCAPE && character <= LAST_ESCAPE)) {
		buffer_append_u8(out, (uint8_t)character);
		return;
	}
	int more = character < 0x800 ? 1 : character < 0x10000 ? 2 : 3;
	buffer_append_u8(out, (uint8_t)(0xff80 >> more | character >> 6 * more));
	while (more--)
		buffer_append_u8(out, 0x80 | (character >> 6 * more & 0x3f));
}

// A str holds Latin-1, UCS-2 or UCS-4, whichever is the narrowest that its characters fit.
static void append_text(struct buffer *out, const struct raw_text *text)
{
	size_t width = text->width;
	if (width != 1 && width != 2 && width != 4)
		return;
	for (size_t at = 0; at + width <= text->characters.size; at += width) {
		uint32_t character = 0;
		memcpy(&character, text->characters.bytes + at, width);
		append_character(out, character);
	}
}

// Six bits in each byte, the lowest first; the sign is the lowest bit of all.
static int32_t take_signed(struct cursor *in)
{
	enum { HAS_MORE = 64, BITS = 6 };
	uint32_t value = 0;
	for (unsigned shift = 0; shift < 32; shift += BITS) {
		uint32_t byte = cursor_u8(in);
		value |= byte % HAS_MORE << shift;
		if (!(byte & HAS_MORE))
			break;
	}
	return value & 1 ? -(int32_t)(value >> 1) : (int32_t)(value >> 1);
}

// Only an entry's first byte has the top bit set. It holds the entry's form and how many instructions it
// covers. The bytes after the change of line, which give columns, are skipped.
static void decode_lines(const struct raw_code *raw, struct decoded_code *out)
{
	enum { STARTS_ENTRY = 0x80, INSTRUCTION_BYTES = 2 };
	enum { FIRST_ONE_LINE_FORM = 10, NO_COLUMNS_FORM = 13, NO_LOCATION_FORM = 15 };
	struct cursor in = cursor_over(raw->lines.bytes, raw->lines.size);
	for (uint32_t line = raw->first_line, end = 0; in.left;) {
		uint8_t first = cursor_u8(&in);
		if (!(first & STARTS_ENTRY))
			continue;
		unsigned form = first >> 3 & 15;
		if (form >= FIRST_ONE_LINE_FORM && form != NO_LOCATION_FORM)
			line += form < NO_COLUMNS_FORM ? form - FIRST_ONE_LINE_FORM
						       : (uint32_t)take_signed(&in);
		if (in.overrun)
			return;
		end += ((first & 7) + 1) * INSTRUCTION_BYTES;
		const struct line_run run = { end, form == NO_LOCATION_FORM ? 0 : line };
		out->runs.count -= out->runs.count && out->runs.items[out->runs.count - 1].line == run.line;
		ARRAY_PUSH(&out->runs, run);
	}
}

bool python_decode(const struct raw_code *raw, struct decoded_code *out)
{
	append_text(&out->name, &raw->name);
	append_text(&out->file, &raw->file);
	decode_lines(raw, out);
	// From 3.13 a frame that checks the result lies under each inlined __init__. Tracebacks hide it too.
	return strcmp(buffer_text(&out->name), "__init__") != 0 ||
	       strcmp(buffer_text(&out->file), "__init__") != 0;
}
