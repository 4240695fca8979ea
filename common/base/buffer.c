#include "common/base/buffer.h"

#include <stdarg.h>
#include <stdio.h>

#include "common/base/array.h"

void buffer_deinit(struct buffer *buffer)
{
	free(buffer->bytes);
	*buffer = (struct buffer){ 0 };
}

void buffer_reserve(struct buffer *buffer, size_t extra)
{
	size_t wanted = extra > SIZE_MAX - buffer->size ? SIZE_MAX : buffer->size + extra;
	buffer->bytes = array_grow(buffer->bytes, &buffer->capacity, wanted, 1);
}

void buffer_append_text(struct buffer *buffer, const char *text)
{
	buffer_append(buffer, text, strlen(text));
}

void buffer_printf(struct buffer *buffer, const char *format, ...)
{
	for (size_t needed = 128;;) {
		buffer_reserve(buffer, needed);
		size_t room = buffer->capacity - buffer->size;
		va_list args;
		va_start(args, format);
		int length = vsnprintf((char *)buffer->bytes + buffer->size, room, format, args);
		va_end(args);
		if (length < 0)
			return;
		needed = (size_t)length + 1;
		if (needed <= room) {
			buffer->size += (size_t)length;
			return;
		}
	}
}

void buffer_pad(struct buffer *buffer, size_t unit)
{
	size_t padding = ALIGN_UP(buffer->size, unit) - buffer->size;
	memset(buffer_extend(buffer, padding), 0, padding);
}

void buffer_discard(struct buffer *buffer, size_t size)
{
	buffer->size -= size;
	if (size && buffer->size)
		memmove(buffer->bytes, buffer->bytes + size, buffer->size);
}

char *buffer_text(struct buffer *buffer)
{
	buffer_reserve(buffer, 1);
	buffer->bytes[buffer->size] = '\0';
	return (char *)buffer->bytes;
}
