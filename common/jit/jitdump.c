#include "common/jit/jitdump.h"

enum {
	MAGIC = 0x4a695444,
	FLAG_CPU_CYCLES = 1,
	FILE_HEADER_BYTES = 40,
	RECORD_HEADER_BYTES = 16,
	FIXED_FIELD_BYTES = 64, // Of any record, with its header and the first byte of a load's name.
	MAX_RECORD_BYTES = 16 * 1024 * 1024,
};

enum { RECORD_LOAD = 0, RECORD_MOVE = 1, RECORD_LINES = 2, RECORD_UNWINDING = 4 };

static uint32_t take_writer(struct log_position *position, struct cursor *body)
{
	uint32_t pid = cursor_u32(body);
	cursor_u32(body); // tid
	cursor_u64(body); // vma
	position->first_writer = position->first_writer ?: pid;
	return pid == position->first_writer ? 0 : pid;
}

static void read_load(struct log_position *position, struct cursor body, uint64_t time, code_list *out)
{
	struct code_entry entry = { CODE_LOADED, take_writer(position, &body), time,
				    .record = position->offset, .unwinding = position->unwinding };
	entry.start = cursor_u64(&body);
	entry.size = cursor_u64(&body);
	cursor_u64(&body); // code_index
	position->unwinding = 0;
	if (position->lines_address == entry.start) {
		entry.lines = position->lines;
		position->lines = 0;
	}
	if (cursor_u8(&body)) // It has a name.
		ARRAY_PUSH(out, entry);
}

static void read_move(struct log_position *position, struct cursor body, uint64_t time, code_list *out)
{
	struct code_entry entry = { CODE_MOVED, take_writer(position, &body), time };
	entry.moved_from = cursor_u64(&body);
	entry.start = cursor_u64(&body);
	if (!body.overrun)
		ARRAY_PUSH(out, entry);
}

// The table is an .eh_frame, then its header. A header alone stands for code that keeps a frame pointer.
static uint64_t take_eh_frame_size(struct cursor *body)
{
	uint64_t table_size = cursor_u64(body), header_size = cursor_u64(body);
	cursor_u64(body); // mapped_size
	return table_size - MIN(table_size, header_size);
}

// `fields` are the first bytes of a record that the file holds whole.
static void read_record(struct log_position *position, struct cursor fields, code_list *out)
{
	uint32_t type = cursor_u32(&fields);
	cursor_u32(&fields); // The size.
	uint64_t time = cursor_u64(&fields);
	if (type == RECORD_LOAD) {
		// Some runtimes leave the records that precede a load unstamped.
		position->stamps.first_record = position->stamps.first_record ?: time;
		read_load(position, fields, time, out);
	} else if (type == RECORD_MOVE) {
		read_move(position, fields, time, out);
	} else if (type == RECORD_LINES) {
		position->lines = position->offset;
		position->lines_address = cursor_u64(&fields);
	} else if (type == RECORD_UNWINDING) {
		position->unwinding = take_eh_frame_size(&fields) ? position->offset : 0;
	}
}

enum log_status jitdump_read_entry(struct log_file *file, struct log_position *position, code_list *out)
{
	uint8_t fields[FIXED_FIELD_BYTES] = { 0 };
	struct cursor in = log_file_at(file, position->offset, sizeof(fields));
	memcpy(fields, in.next, MIN(in.left, sizeof(fields)));
	if (in.left < RECORD_HEADER_BYTES)
		return in.left || !position->offset ? LOG_FILE_UNFLUSHED : LOG_FILE_AT_END;
	// The file's header comes again when a forked process flushes its copy of the parent's buffer.
	bool is_header = load_u32(fields) == MAGIC;
	uint32_t size = load_u32(fields + (is_header ? 8 : 4));
	if ((!position->offset && !is_header) ||
	    size < (is_header ? FILE_HEADER_BYTES : RECORD_HEADER_BYTES) || size > MAX_RECORD_BYTES)
		return LOG_FILE_DAMAGED;
	// The fields were copied before the file was seen to hold the rest, so it may have grown in between.
	if (in.left < MIN(size, sizeof(fields)) || !log_file_at(file, position->offset + size - 1, 1).left)
		return LOG_FILE_UNFLUSHED;
	if (!is_header)
		read_record(position, cursor_over(fields, MIN(size, sizeof(fields))), out);
	else if (!position->offset)
		position->stamps =
			(struct jitdump_stamps){ .header = load_u64(fields + 24),
						 .are_cpu_cycles = load_u64(fields + 32) & FLAG_CPU_CYCLES };
	position->offset += size;
	return LOG_FILE_HAS_MORE;
}

// Returns what follows the record's header, up to `most` bytes; nothing if it is not of this type.
static struct cursor body_at(struct log_file *file, uint64_t offset, uint32_t type, size_t most)
{
	struct cursor in = log_file_at(file, offset, RECORD_HEADER_BYTES);
	uint32_t found = cursor_u32(&in), size = cursor_u32(&in);
	if (found != type || size < RECORD_HEADER_BYTES)
		return cursor_over("", 0);
	size = MIN(size - RECORD_HEADER_BYTES, most);
	in = log_file_at(file, offset + RECORD_HEADER_BYTES, size);
	return cursor_split(&in, size);
}

bool jitdump_load_at(struct log_file *file, uint64_t offset, struct jitdump_load *out)
{
	// The code follows the name, and may be far longer.
	for (size_t most = 1024; most <= MAX_RECORD_BYTES; most *= 128) {
		struct cursor body = body_at(file, offset, RECORD_LOAD, most);
		cursor_take(&body, 2, sizeof(uint64_t)); // pid, tid and vma
		out->start = cursor_u64(&body);
		out->size = cursor_u64(&body);
		cursor_u64(&body); // code_index
		out->name = cursor_text(&body);
		if (!body.overrun)
			return true;
	}
	return false;
}

bool jitdump_line_at(struct log_file *file, uint64_t offset, uint64_t address, const char **path,
		     uint32_t *line)
{
	struct cursor body = body_at(file, offset, RECORD_LINES, MAX_RECORD_BYTES);
	cursor_u64(&body); // The code's address.
	*path = NULL;
	for (uint64_t left = cursor_u64(&body); left; left--) {
		uint64_t start = cursor_u64(&body);
		uint32_t number = cursor_u32(&body);
		cursor_u32(&body); // The column or discriminator.
		const char *name = cursor_text(&body);
		if (body.overrun || start > address)
			break;
		*line = number;
		if (!*path || strcmp(name, "\xff") != 0) // That stands for the same file again.
			*path = name;
	}
	return *path;
}

struct cursor jitdump_eh_frame_at(struct log_file *file, uint64_t offset)
{
	struct cursor body = body_at(file, offset, RECORD_UNWINDING, MAX_RECORD_BYTES);
	uint64_t size = take_eh_frame_size(&body);
	return cursor_split(&body, size);
}
