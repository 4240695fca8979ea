// The format is described in the kernel's tools/perf/Documentation/jitdump-specification.txt.
#include "symbolize/head/jit/log_format.h"

enum {
	MAGIC = 0x4a695444,
	FILE_HEADER_BYTES = 40,
	RECORD_HEADER_BYTES = 16,
	MAX_RECORD_BYTES = 16 * 1024 * 1024,
	FLAG_CPU_TIMESTAMPS = 1,
};

enum { CODE_LOAD = 0, CODE_MOVE = 1, CODE_DEBUG_INFO = 2 };

typedef ARRAY(struct code_line) code_line_list;

void jitdump_deinit(struct jitdump *dump)
{
	buffer_deinit(&dump->debug_info);
	*dump = (struct jitdump){ 0 };
}

// Reads the lines if they are about this code, and as far as they make sense.
static void read_lines(const struct buffer *debug_info, const struct code *code, code_line_list *lines)
{
	struct cursor in = cursor_over(debug_info->bytes, debug_info->size);
	if (cursor_u64(&in) != code->start)
		return;
	for (uint64_t left = cursor_u64(&in); left; left--) {
		struct code_line line = { .offset = cursor_u64(&in) - code->start };
		line.line = cursor_u32(&in);
		cursor_u32(&in); // The column or discriminator.
		line.file = cursor_text(&in);
		const struct code_line *previous = lines->count ? &lines->items[lines->count - 1] : NULL;
		if (in.overrun || (previous && line.offset < previous->offset))
			return;
		if (previous && !strcmp(line.file, "\xff")) // Stands for "the same file".
			line.file = previous->file;
		ARRAY_PUSH(lines, line);
	}
}

static bool apply_load(struct jitdump *dump, struct cursor *body, struct code_map *map)
{
	struct code code = { 0 };
	cursor_take(body, 2, sizeof(uint64_t)); // pid, tid and vma
	code.start = cursor_u64(body);
	code.size = cursor_u64(body);
	cursor_u64(body); // code_index
	code.name = cursor_text(body);
	code_line_list lines = { 0 };
	read_lines(&dump->debug_info, &code, &lines);
	code.lines = lines.items;
	code.line_count = lines.count;
	bool fits = code_map_add(map, &code);
	if (lines.count)
		dump->debug_info.size = 0;
	ARRAY_DEINIT(&lines);
	return fits;
}

static bool apply_move(struct cursor *body, struct code_map *map)
{
	cursor_take(body, 2, sizeof(uint64_t)); // pid, tid and vma
	uint64_t from = cursor_u64(body), to = cursor_u64(body);
	const struct code *code = code_map_find(map, from);
	if (body->overrun || !code || code->start != from)
		return true;
	struct code moved = *code;
	moved.start = to;
	if (!code_map_add(map, &moved))
		return false;
	// What the move did not cover of the old place no longer holds the code.
	uint64_t distance = to > from ? to - from : from - to, vacated = MIN(distance, moved.size);
	code_map_remove(map, to > from ? from : from + moved.size - vacated, vacated);
	return true;
}

static bool apply_record(struct jitdump *dump, uint32_t type, struct cursor body, struct code_map *map)
{
	if (type == CODE_LOAD)
		return apply_load(dump, &body, map);
	if (type == CODE_MOVE)
		return apply_move(&body, map);
	if (type == CODE_DEBUG_INFO) {
		dump->debug_info.size = 0;
		buffer_append(&dump->debug_info, body.next, body.left);
	}
	return true;
}

// Returns false if the header is damaged.
static bool take_file_header(struct jitdump *dump, struct cursor *in)
{
	if (in->left < FILE_HEADER_BYTES)
		return true;
	uint32_t size = load_u32(in->next + 8);
	if (load_u32(in->next) != MAGIC || size < FILE_HEADER_BYTES || size > MAX_RECORD_BYTES)
		return false;
	if (in->left >= size) {
		dump->has_header = true;
		dump->has_cpu_timestamps = load_u64(in->next + 32) & FLAG_CPU_TIMESTAMPS;
		cursor_take(in, size, 1);
	}
	return true;
}

enum parse_result jitdump_parse(struct jitdump *dump, struct cursor *in, uint64_t until_ns,
				struct code_map *map)
{
	if (!dump->has_header && !take_file_header(dump, in))
		return PARSE_DAMAGED;
	while (dump->has_header && in->left >= RECORD_HEADER_BYTES) {
		uint32_t type = load_u32(in->next), size = load_u32(in->next + 4);
		if (size < RECORD_HEADER_BYTES || size > MAX_RECORD_BYTES)
			return PARSE_DAMAGED;
		if (load_u64(in->next + 8) > until_ns && !dump->has_cpu_timestamps)
			return PARSE_AHEAD;
		if (size > in->left)
			break;
		const uint8_t *record = cursor_take(in, size, 1);
		if (!apply_record(dump, type,
				  cursor_over(record + RECORD_HEADER_BYTES, size - RECORD_HEADER_BYTES), map))
			return PARSE_TOO_LARGE;
	}
	return PARSE_NEEDS_MORE;
}
