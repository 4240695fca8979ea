// Reads untrusted, possibly unaligned, little-endian bytes, with the bounds check in one place.
// A read that does not fit yields NULL or 0 and sets `overrun`, so a parser checks once, after a run of
// reads.
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

struct cursor {
	const uint8_t *next;
	size_t left;
	bool overrun;
};

static inline struct cursor cursor_over(const void *bytes, size_t size)
{
	return (struct cursor){ bytes, size, false };
}

// Consumes count items of width (> 0) bytes each.
static inline const uint8_t *cursor_take(struct cursor *in, uint64_t count, size_t width)
{
	if (count > in->left / width) { // Divide, because count * width can wrap.
		in->overrun = true;
		in->left = 0;
		return NULL;
	}
	const uint8_t *items = in->next;
	if (count)
		in->next += count * width;
	in->left -= count * width;
	return items;
}

// Defines load_uN, for bytes known to be there, and cursor_uN.
#define DEFINE_READERS(bits)                                           \
	static inline uint##bits##_t load_u##bits(const void *bytes)   \
	{                                                              \
		uint##bits##_t value;                                  \
		memcpy(&value, bytes, sizeof(value));                  \
		return value;                                          \
	}                                                              \
	static inline uint##bits##_t cursor_u##bits(struct cursor *in) \
	{                                                              \
		const uint8_t *bytes = cursor_take(in, 1, (bits) / 8); \
		return bytes ? load_u##bits(bytes) : 0;                \
	}

DEFINE_READERS(8)
DEFINE_READERS(16)
DEFINE_READERS(32)
DEFINE_READERS(64)
#undef DEFINE_READERS

// Consumes an unsigned number of up to 8 bytes.
static inline uint64_t cursor_number(struct cursor *in, size_t size)
{
	uint64_t value = 0;
	const uint8_t *bytes = cursor_take(in, size, 1);
	if (bytes)
		memcpy(&value, bytes, size < sizeof(value) ? size : sizeof(value));
	return value;
}

static inline uint64_t cursor_leb128(struct cursor *in, bool is_signed)
{
	uint64_t value = 0;
	for (unsigned shift = 0;; shift += shift < 64 ? 7 : 0) {
		uint8_t byte = cursor_u8(in);
		if (shift < 64)
			value |= (uint64_t)(byte & 0x7f) << shift;
		if (byte & 0x80)
			continue;
		return is_signed && (byte & 0x40) && shift + 7 < 64 ? value | UINT64_MAX << (shift + 7)
								    : value;
	}
}

static inline uint64_t cursor_uleb(struct cursor *in)
{
	uint8_t first = cursor_u8(in); // Most often the only one.
	return first < 0x80 ? first : (first & 0x7f) | cursor_leb128(in, false) << 7;
}

static inline int64_t cursor_sleb(struct cursor *in)
{
	return (int64_t)cursor_leb128(in, true);
}

// Consumes `size` bytes and returns a cursor over them, which is empty and overrun if they do not fit.
static inline struct cursor cursor_split(struct cursor *in, uint64_t size)
{
	const uint8_t *bytes = cursor_take(in, size, 1);
	return (struct cursor){ bytes, bytes ? size : 0, !bytes };
}

// Consumes a NUL-terminated string. Yields "" if there is no NUL.
static inline const char *cursor_text(struct cursor *in)
{
	size_t length = in->left ? strnlen((const char *)in->next, in->left) : 0;
	const uint8_t *text = cursor_take(in, length + 1, 1);
	return text ? (const char *)text : "";
}
