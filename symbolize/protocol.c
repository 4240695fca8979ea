#include "symbolize/protocol.h"

// NULL travels as the empty string.
static void encode_text(const char *text, struct buffer *out)
{
	if (text)
		buffer_append_text(out, text);
	buffer_append_u8(out, 0);
}

static const char *decode_text(struct cursor *in)
{
	const char *text = cursor_text(in);
	return *text ? text : NULL;
}

void answer_encode(const struct resolved *answer, struct buffer *out)
{
	buffer_append_u64(out, answer->address);
	buffer_append_u64(out, answer->symbol_offset);
	encode_text(answer->problem, out);
	buffer_append_u8(out, answer->problem_kind);
	buffer_append_u32(out, (uint32_t)answer->line_count);
	for (size_t i = 0; i < answer->line_count; i++) {
		encode_text(answer->lines[i].name, out);
		encode_text(answer->lines[i].linkage_name, out);
		encode_text(answer->lines[i].file, out);
		buffer_append_u32(out, answer->lines[i].line);
	}
}

bool answer_decode(struct cursor *in, line_list *lines, struct resolved *out)
{
	out->address = cursor_u64(in);
	out->symbol_offset = cursor_u64(in);
	out->problem = decode_text(in);
	out->problem_kind = cursor_u8(in);
	lines->count = 0;
	for (uint32_t left = cursor_u32(in); left && !in->overrun; left--) {
		struct resolved_line line;
		line.name = decode_text(in) ?: "[unknown]";
		line.linkage_name = decode_text(in);
		line.file = decode_text(in);
		line.line = cursor_u32(in);
		ARRAY_PUSH(lines, line);
	}
	out->lines = lines->items;
	out->line_count = lines->count;
	return !in->overrun && out->problem_kind < PROBLEM_KIND_COUNT;
}
