#include "report/source_file.h"

#include <errno.h>
#include <sys/stat.h>

#include "common/base/files.h"
#include "common/base/text.h"
#include "common/base/units.h"

#define MAX_SOURCE_BYTES (64 * MIB)
#define BYTE_ORDER_MARK "\ufeff"

enum { TAB_STOP = 8 };

static bool read_source(struct source_file *file, const char *path, struct error *err)
{
	SCOPED_FD int fd = open_regular(path);
	struct stat status;
	if (fd < 0 || fstat(fd, &status) < 0)
		return fail(err, "cannot read %s: %s", path, open_regular_cause(errno));
	if ((uint64_t)status.st_size > MAX_SOURCE_BYTES)
		return fail(err, "%s is larger than the limit of %s", path,
			    format_size(MAX_SOURCE_BYTES).text);
	buffer_reserve(&file->text, (size_t)status.st_size);
	ssize_t got = status.st_size ? read(fd, file->text.bytes, (size_t)status.st_size) : 0;
	if (got < 0)
		return fail(err, "cannot read %s: %s", path, strerror(errno));
	file->text.size = (size_t)got;
	file->offset = starts_with(buffer_text(&file->text), BYTE_ORDER_MARK) ? strlen(BYTE_ORDER_MARK) : 0;
	file->path = xstrdup(path);
	file->modified_ns =
		(uint64_t)status.st_mtim.tv_sec * NS_PER_SECOND + (uint64_t)status.st_mtim.tv_nsec;
	return true;
}

bool source_file_open(struct source_file *file, const char *recorded_path, const text_list *folders,
		      struct error *err)
{
	ARRAY_EACH (folder, folders) {
		for (const char *tail = recorded_path; tail; tail = strchr(tail, '/')) {
			tail += strspn(tail, "/");
			SCOPED_FREE char *path =
				xasprintf("%s%s%s", *folder, ends_with(*folder, "/") ? "" : "/", tail);
			if (read_source(file, path, err))
				return true;
		}
	}
	return read_source(file, recorded_path, err);
}

void source_file_deinit(struct source_file *file)
{
	free(file->path);
	buffer_deinit(&file->text);
}

static void append_expanded(struct buffer *out, const uint8_t *bytes, size_t size)
{
	size_t start = out->size;
	for (size_t i = 0; i < size; i++) {
		if (bytes[i] == '\t')
			buffer_printf(out, "%*s", (int)(TAB_STOP - (out->size - start) % TAB_STOP), "");
		else if (bytes[i] != '\r' || i + 1 < size)
			buffer_append_u8(out, bytes[i] ?: '_');
	}
}

bool source_file_line(struct source_file *file, uint32_t line, struct buffer *out)
{
	while (file->lines_passed < line && file->offset < file->text.size) {
		const uint8_t *start = file->text.bytes + file->offset;
		size_t left = file->text.size - file->offset;
		const uint8_t *end = memchr(start, '\n', left) ?: start + left;
		file->offset += (size_t)(end - start) + 1;
		if (++file->lines_passed == line) {
			append_expanded(out, start, (size_t)(end - start));
			return true;
		}
	}
	return false;
}
