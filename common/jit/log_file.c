#include "common/jit/log_file.h"

#include "common/base/intern.h"

enum { LEAST_READ_BYTES = 16 * 1024, TAIL_BYTES = 64 };

void log_file_deinit(struct log_file *file)
{
	buffer_deinit(&file->window);
}

// The file is not mapped, because its writer may truncate it.
struct cursor log_file_at(struct log_file *file, uint64_t offset, size_t size)
{
	struct buffer *window = &file->window;
	uint64_t into = offset - file->window_start;
	if (into >= window->size || size > window->size - into) {
		size = MAX(size, LEAST_READ_BYTES);
		window->size = 0;
		ssize_t got = pread(file->fd, buffer_extend(window, size), size, (off_t)offset);
		window->size = (size_t)MAX(got, 0);
		file->window_start = offset;
		into = 0;
	}
	return cursor_over(window->bytes + into, window->size - into);
}

static uint64_t hash_tail(struct log_file *file, uint64_t end)
{
	size_t size = MIN(end, TAIL_BYTES);
	if (!size)
		return 0;
	struct cursor tail = log_file_at(file, end - size, size);
	return hash_bytes(tail.next, MIN(size, tail.left));
}

enum log_status log_file_step(int fd, log_entry_reader *read_entry, struct log_position *position,
			      code_list *out)
{
	SCOPED(log_file_deinit) struct log_file file = { fd };
	if (hash_tail(&file, position->offset) != position->tail_hash) {
		*position = (struct log_position){ 0 };
		return LOG_FILE_REWRITTEN;
	}
	enum log_status status = LOG_FILE_HAS_MORE;
	for (size_t i = 0; i < LOG_ENTRIES_PER_STEP && status == LOG_FILE_HAS_MORE; i++)
		status = read_entry(&file, position, out);
	position->tail_hash = hash_tail(&file, position->offset);
	return status;
}
