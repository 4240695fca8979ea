#include "common/stream/source.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <stdio.h>
#include <sys/mman.h>

#include "common/base/units.h"
#include "common/ipc/queue.h"

#define PIPE_BYTES MIB                // The most that an unprivileged process may ask for, by default.
#define READ_BYTES (256 * KIB)        // Small enough to stay in the cache.
#define MAPPED_PIECE_BYTES (64 * KIB) // The grain of progress reports.
#define DROP_STEP_BYTES (8 * MIB)     // A multiple of every page size.
#define DROP_LAG_BYTES (160 * MIB)    // Records are looked at again once they have been sorted.
#define DROP_SPAN_BYTES (256 * MIB)   // Also catches the pages that were touched after an earlier drop.

static enum source_result give(struct byte_source *source, const uint8_t *piece, size_t piece_size,
			       const uint8_t **bytes, size_t *size)
{
	*bytes = piece;
	*size = piece_size;
	source->bytes_given += piece_size;
	return SOURCE_BYTES;
}

struct descriptor_source {
	struct byte_source source;
	uint8_t bytes[READ_BYTES];
};

// Polls first, since O_NONBLOCK would also change the descriptor for the processes that share it.
static enum source_result read_descriptor(struct byte_source *source, const uint8_t **bytes, size_t *size)
{
	struct descriptor_source *self = (struct descriptor_source *)source;
	if (poll(&(struct pollfd){ .fd = source->fd, .events = POLLIN }, 1, 0) <= 0)
		return SOURCE_WAIT;
	ssize_t got = read(source->fd, self->bytes, sizeof(self->bytes));
	if (got > 0)
		return give(source, self->bytes, (size_t)got, bytes, size);
	if (got == 0)
		return SOURCE_END;
	if (errno == EINTR || errno == EAGAIN)
		return SOURCE_WAIT;
	snprintf(source->failure, sizeof(source->failure), "cannot be read (%s)", strerror(errno));
	return SOURCE_FAILED;
}

struct byte_source *source_of_descriptor(int fd)
{
	int pipe_bytes = fcntl(fd, F_GETPIPE_SZ);
	if (pipe_bytes > 0 && pipe_bytes < (int)PIPE_BYTES)
		fcntl(fd, F_SETPIPE_SZ, (int)PIPE_BYTES);
	struct descriptor_source *self = xcalloc(1, sizeof(*self));
	self->source = (struct byte_source){ read_descriptor, fd };
	return &self->source;
}

struct queue_source {
	struct byte_source source;
	struct queue_reader *queue;
};

static enum source_result read_queue(struct byte_source *source, const uint8_t **bytes, size_t *size)
{
	enum queue_result result = queue_read(((struct queue_source *)source)->queue, bytes, size);
	if (result == QUEUE_BYTES)
		return give(source, *bytes, *size, bytes, size);
	return result == QUEUE_EMPTY ? SOURCE_WAIT : SOURCE_END;
}

struct byte_source *source_of_queue(struct queue_reader *queue)
{
	return &NEW(struct queue_source, { read_queue, queue_reader_fd(queue) }, queue)->source;
}

struct region_source {
	struct byte_source source;
	const uint8_t *base;
	size_t next, end, dropped; // Offsets from the base.
};

static void drop_old_pages(struct region_source *self)
{
	if (self->next < self->dropped + DROP_STEP_BYTES + DROP_LAG_BYTES)
		return;
	self->dropped = (self->next - DROP_LAG_BYTES) / DROP_STEP_BYTES * DROP_STEP_BYTES;
	size_t span = MIN(self->dropped, DROP_SPAN_BYTES);
	madvise((void *)(self->base + self->dropped - span), span, MADV_DONTNEED);
}

static enum source_result read_region(struct byte_source *source, const uint8_t **bytes, size_t *size)
{
	struct region_source *self = (struct region_source *)source;
	size_t piece_size = MIN(self->end - self->next, MAPPED_PIECE_BYTES);
	if (!piece_size)
		return SOURCE_END;
	drop_old_pages(self);
	self->next += piece_size;
	return give(source, self->base + self->next - piece_size, piece_size, bytes, size);
}

struct byte_source *source_of_region(const struct region *region, size_t offset, size_t size)
{
	const struct byte_source source = { read_region, region->fd, .is_contiguous = true };
	return &NEW(struct region_source, source, region->base, offset, offset + size)->source;
}

struct feed_source {
	struct byte_source source;
	const uint8_t *bytes;
	size_t size;
};

static enum source_result read_feed(struct byte_source *source, const uint8_t **bytes, size_t *size)
{
	struct feed_source *self = (struct feed_source *)source;
	size_t piece_size = self->size;
	self->size = 0;
	return piece_size ? give(source, self->bytes, piece_size, bytes, size) : SOURCE_WAIT;
}

struct byte_source *source_of_feed(void)
{
	return &NEW(struct feed_source, { read_feed, -1 })->source;
}

void source_feed(struct byte_source *feed, const uint8_t *bytes, size_t size)
{
	struct feed_source *self = (struct feed_source *)feed;
	self->bytes = bytes;
	self->size = size;
}
