#include "symbolize/worker/perf_map.h"

#include <ctype.h>

enum { MAX_LINE_BYTES = 1024 * 1024 };

struct perf_map_line {
	size_t length; // With its newline.
	uint64_t start, size;
	const char *name;   // It is not terminated.
	size_t name_length; // 0 if the line has another form.
};

// Takes a number, with or without "0x", and the blanks that must follow it.
static bool take_hex(const char **text, uint64_t *out)
{
	char *end;
	if (!isxdigit((unsigned char)**text))
		return false;
	*out = strtoull(*text, &end, 16);
	for (*text = end; isblank((unsigned char)**text);)
		++*text;
	return *text != end;
}

// Every scan in it stops at the newline, at the latest.
static struct perf_map_line parse_line(const char *text, const char *newline)
{
	struct perf_map_line line = { .length = (size_t)(newline + 1 - text) };
	while (isblank((unsigned char)*text))
		text++;
	if (take_hex(&text, &line.start) && take_hex(&text, &line.size)) {
		line.name = text;
		line.name_length = strnlen(text, (size_t)(newline - text) - (newline[-1] == '\r'));
	}
	return line;
}

static enum log_status read_line(struct log_file *file, uint64_t offset, struct perf_map_line *out)
{
	for (size_t wanted = 1; wanted <= MAX_LINE_BYTES;) {
		struct cursor in = log_file_at(file, offset, wanted);
		const char *newline = memchr(in.next, '\n', MIN(in.left, MAX_LINE_BYTES));
		if (newline) {
			*out = parse_line((const char *)in.next, newline);
			return LOG_FILE_HAS_MORE;
		}
		if (in.left < wanted)
			return in.left ? LOG_FILE_UNFLUSHED : LOG_FILE_AT_END;
		wanted = in.left < MAX_LINE_BYTES ? MIN(2 * in.left, MAX_LINE_BYTES) : SIZE_MAX;
	}
	return LOG_FILE_DAMAGED;
}

enum log_status perf_map_read_entry(struct log_file *file, struct log_position *position, code_list *out)
{
	struct perf_map_line line = { 0 };
	enum log_status status = read_line(file, position->offset, &line);
	if (line.name_length)
		ARRAY_PUSH(out, { CODE_LOADED, .start = line.start, .size = line.size,
				  .record = position->offset });
	position->offset += line.length;
	return status;
}

bool perf_map_name_at(struct log_file *file, uint64_t offset, uint64_t start, struct buffer *out)
{
	struct perf_map_line line = { 0 };
	read_line(file, offset, &line);
	if (!line.name_length || line.start != start)
		return false;
	buffer_append(out, line.name, line.name_length);
	return true;
}
