// Shows the next bytes of a source in one run. They are copied only where the run straddles two pieces.
#pragma once

#include "common/stream/source.h"

// Set `source`, which the window then owns, and the rest to zero.
struct window {
	struct byte_source *source;
	const uint8_t *next; // The `left` bytes that can be seen. They last until more are needed.
	size_t left;
	uint64_t offset; // Of `next`, in the stream.

	bool is_carrying; // `next` points into `carry`, and `rest` is what remains of the newest piece.
	struct buffer carry;
	const uint8_t *rest;
	size_t rest_size;
};

void window_deinit(struct window *window);

enum source_result window_refill(struct window *window, size_t size);

// Makes `left` at least `size`. With any other result than SOURCE_BYTES, all that there is can be seen.
static inline enum source_result window_need(struct window *window, size_t size)
{
	return window->left >= size ? SOURCE_BYTES : window_refill(window, size);
}

static inline void window_skip(struct window *window, size_t size)
{
	window->next += size;
	window->left -= size;
	window->offset += size;
}

// Takes over the window, and gives the part of its stream from `offset` that has this size.
struct byte_source *source_of_slice(struct window *whole, uint64_t offset, uint64_t size);
