// A growable run of bytes. All zeros is an empty one; set size to 0 to reuse it. Growth moves the bytes.
#pragma once

#include <stdint.h>
#include <string.h>

#include "common/base/memory.h"

struct buffer {
	uint8_t *bytes;
	size_t size;
	size_t capacity;
};

void buffer_deinit(struct buffer *buffer);
#define SCOPED_BUFFER SCOPED(buffer_deinit)

// Makes room for `extra` more bytes without adding them.
void buffer_reserve(struct buffer *buffer, size_t extra);

// Adds `size` uninitialized bytes and returns them.
static inline uint8_t *buffer_extend(struct buffer *buffer, size_t size)
{
	if (!buffer->bytes || size > buffer->capacity - buffer->size)
		buffer_reserve(buffer, size);
	buffer->size += size;
	return buffer->bytes + buffer->size - size;
}

static inline void buffer_append(struct buffer *buffer, const void *bytes, size_t size)
{
	if (size)
		memcpy(buffer_extend(buffer, size), bytes, size);
}

static inline void buffer_append_u8(struct buffer *buffer, uint8_t value)
{
	buffer_append(buffer, &value, sizeof(value));
}

static inline void buffer_append_u32(struct buffer *buffer, uint32_t value)
{
	buffer_append(buffer, &value, sizeof(value));
}

static inline void buffer_append_u64(struct buffer *buffer, uint64_t value)
{
	buffer_append(buffer, &value, sizeof(value));
}

// Neither adds a terminating NUL.
void buffer_append_text(struct buffer *buffer, const char *text);
__attribute__((format(printf, 2, 3))) void buffer_printf(struct buffer *buffer, const char *format, ...);

// Adds zeros until the size is a multiple of `unit`.
void buffer_pad(struct buffer *buffer, size_t unit);

// Removes the first `size` bytes.
void buffer_discard(struct buffer *buffer, size_t size);

// Returns the contents with a NUL behind them, which does not count in the size.
char *buffer_text(struct buffer *buffer);
