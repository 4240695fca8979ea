// An interpreted frame has no address. In a chain it is a number that no address can be, which holds the
// number of its code (InterpretedCode in protos/notes.proto) and the line that it was running.
#pragma once

#include <stdbool.h>
#include <stdint.h>

#define INTERPRETED_TAG UINT64_C(0x9e1f)
#define PYTHON_PREFIX "py::" // Of the names of Python's frames.

enum { INTERPRETED_TAG_SHIFT = 48, INTERPRETED_LINE_BITS = 28, INTERPRETED_CODE_LIMIT = 1 << 20 };

// A line that does not fit is not known, which 0 stands for.
static inline uint64_t interpreted_frame(uint32_t code, uint32_t line)
{
	return INTERPRETED_TAG << INTERPRETED_TAG_SHIFT | (uint64_t)code << INTERPRETED_LINE_BITS |
	       (line >> INTERPRETED_LINE_BITS ? 0 : line);
}

static inline bool is_interpreted_frame(uint64_t entry)
{
	return entry >> INTERPRETED_TAG_SHIFT == INTERPRETED_TAG;
}

static inline uint32_t interpreted_code(uint64_t entry)
{
	return (entry >> INTERPRETED_LINE_BITS) % INTERPRETED_CODE_LIMIT;
}

static inline uint32_t interpreted_line(uint64_t entry)
{
	return entry % (1 << INTERPRETED_LINE_BITS);
}
