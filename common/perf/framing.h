// Builds one record at the end of a buffer: begin it, append its fields, finish it.
#pragma once

#include "common/base/buffer.h"
#include "common/perf/abi.h"

// Returns where the record starts.
static inline size_t record_begin(struct buffer *out, uint32_t type, uint16_t misc)
{
	buffer_append(out, &(struct perf_event_header){ .type = type, .misc = misc }, RECORD_HEADER_BYTES);
	return out->size - RECORD_HEADER_BYTES;
}

// Adds zeros until what was appended since `start` is a multiple of 8 bytes.
static inline void pad_since(struct buffer *out, size_t start)
{
	size_t padding = -(out->size - start) % 8;
	memset(buffer_extend(out, padding), 0, padding);
}

// Pads the record and fills in its size. Returns false, and removes it, if it has grown too large.
static inline bool record_finish(struct buffer *out, size_t start)
{
	pad_since(out, start);
	if (out->size - start > RECORD_MAX_BYTES) {
		out->size = start;
		return false;
	}
	uint16_t size = (uint16_t)(out->size - start);
	memcpy(out->bytes + start + offsetof(struct perf_event_header, size), &size, sizeof(size));
	return true;
}
