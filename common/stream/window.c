#include "common/stream/window.h"

#include "common/base/units.h"

#define KEPT_CARRY_BYTES MIB

void window_deinit(struct window *window)
{
	if (window->source && window->source->deinit)
		window->source->deinit(window->source);
	free(window->source);
	buffer_deinit(&window->carry);
	*window = (struct window){ 0 };
}

// Moves what can be seen to the start of the carry, before the piece that holds it is given up.
static void begin_carrying(struct window *window)
{
	if (window->is_carrying) {
		buffer_discard(&window->carry, window->carry.size - window->left);
	} else {
		window->carry.size = 0;
		buffer_append(&window->carry, window->next, window->left);
	}
	window->is_carrying = true;
	window->next = window->carry.bytes;
}

static void take_from_rest(struct window *window, size_t wanted)
{
	size_t taken = window->rest_size;
	if (!window->left) {
		window->is_carrying = false;
		window->next = window->rest;
		if (window->carry.capacity > KEPT_CARRY_BYTES)
			buffer_deinit(&window->carry);
	} else if (window->is_carrying) {
		taken = MIN(taken, wanted);
		buffer_append(&window->carry, window->rest, taken);
		window->next = window->carry.bytes;
	}
	window->left += taken;
	window->rest += taken;
	window->rest_size -= taken;
}

enum source_result window_refill(struct window *window, size_t size)
{
	struct byte_source *source = window->source;
	while (window->left < size) {
		if (window->left && !source->is_contiguous)
			begin_carrying(window);
		if (!window->rest_size) {
			enum source_result result = source->read(source, &window->rest, &window->rest_size);
			if (result != SOURCE_BYTES) {
				window->rest_size = 0;
				return result;
			}
		}
		take_from_rest(window, size - window->left);
	}
	return SOURCE_BYTES;
}

struct slice_source {
	struct byte_source source;
	struct window whole;
	uint64_t start, end;
};

static enum source_result read_slice(struct byte_source *source, const uint8_t **bytes, size_t *size)
{
	struct slice_source *self = (struct slice_source *)source;
	struct window *whole = &self->whole;
	while (whole->offset < self->end) {
		enum source_result result = window_need(whole, 1);
		if (result != SOURCE_BYTES) {
			memcpy(source->failure, whole->source->failure, sizeof(source->failure));
			return result;
		}
		bool has_begun = whole->offset >= self->start;
		*bytes = whole->next;
		*size = MIN(whole->left, (has_begun ? self->end : self->start) - whole->offset);
		window_skip(whole, *size);
		if (has_begun)
			return SOURCE_BYTES;
	}
	return SOURCE_END;
}

static void deinit_slice(struct byte_source *source)
{
	window_deinit(&((struct slice_source *)source)->whole);
}

struct byte_source *source_of_slice(struct window *whole, uint64_t offset, uint64_t size)
{
	const struct byte_source source = { read_slice, whole->source->fd, .deinit = deinit_slice };
	struct slice_source *self = NEW(struct slice_source, source, *whole, offset, offset + size);
	*whole = (struct window){ 0 };
	return &self->source;
}
