#include "common/ipc/queue.h"

#include <errno.h>
#include <poll.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/socket.h>

#include "common/base/error.h"
#include "common/base/memory.h"
#include "common/ipc/descriptors.h"

// All atomics here are sequentially consistent. Sleeping relies on that: one end raises its flag and then
// looks for work, while the other publishes work and then looks at the flag, so one of them sees the other.
struct queue_control {
	_Atomic uint32_t reader_sleeps, writer_sleeps;
	_Atomic uint32_t blocks_freed; // By the reader, ever.
	struct link {
		_Atomic uint32_t filled; // Bytes that may be read.
		_Atomic uint32_t next;   // The next block plus one. Once it is set, `filled` is final.
	} links[];
};

struct queue_writer {
	int socket;
	struct blocks blocks;
	struct queue_control *control;
	uint32_t current, filled;
	uint32_t blocks_taken;
};

struct queue_reader {
	int socket, memory_fd;
	uint32_t block_count;
	const uint8_t *base;
	_Atomic uint32_t *users; // Starts the writable mapping.
	struct queue_control *control;
	uint32_t current, consumed;
	uint32_t *holds; // By block. The current block has one for being current.
	uint32_t blocks_held;
};

static size_t control_size(uint32_t block_count)
{
	return sizeof(struct queue_control) + block_count * sizeof(struct link);
}

static size_t writable_size(const struct queue_reader *reader)
{
	return reader->block_count * sizeof(*reader->users) + control_size(reader->block_count);
}

static void wake(int socket, _Atomic uint32_t *sleeps)
{
	if (*sleeps && atomic_exchange(sleeps, 0))
		send(socket, "", 1, MSG_DONTWAIT | MSG_NOSIGNAL);
}

// Returns false if the other end has gone.
static bool drain_wake_ups(int socket)
{
	char bytes[64];
	ssize_t got = recv(socket, bytes, sizeof(bytes), MSG_DONTWAIT);
	return got > 0 || (got < 0 && (errno == EAGAIN || errno == EINTR));
}

static bool writer_connect(struct queue_writer *writer, size_t capacity, struct error *err)
{
	uint32_t count = blocks_for_capacity(capacity);
	if (!blocks_init(&writer->blocks, count, control_size(count), err))
		return false;
	writer->control = writer->blocks.extra;
	writer->blocks_taken = blocks_take(&writer->blocks, &writer->current);
	char ready;
	if (TEMP_FAILURE_RETRY(recv(writer->socket, &ready, 1, 0)) != 1 ||
	    !send_with_fds(writer->socket, &count, sizeof(count), &writer->blocks.fd, 1))
		return fail_silently(err);
	return true;
}

struct queue_writer *queue_writer_open(int socket, size_t capacity, struct error *err)
{
	struct queue_writer *writer = NEW(struct queue_writer, .socket = socket);
	if (writer_connect(writer, capacity, err))
		return writer;
	queue_writer_close(writer);
	return NULL;
}

void queue_writer_close(struct queue_writer *writer)
{
	if (!writer)
		return;
	if (writer->control)
		queue_flush(writer);
	close(writer->socket);
	blocks_deinit(&writer->blocks);
	free(writer);
}

void queue_flush(struct queue_writer *writer)
{
	struct link *link = &writer->control->links[writer->current];
	if (link->filled == writer->filled)
		return;
	link->filled = writer->filled;
	wake(writer->socket, &writer->control->reader_sleeps);
}

static bool start_block(struct queue_writer *writer)
{
	uint32_t block;
	if (!queue_room(writer) || !blocks_take(&writer->blocks, &block)) {
		queue_flush(writer);
		return false;
	}
	struct link *links = writer->control->links;
	links[block].filled = 0;
	links[block].next = 0;
	links[writer->current].filled = writer->filled;
	links[writer->current].next = block + 1;
	wake(writer->socket, &writer->control->reader_sleeps);
	writer->current = block;
	writer->filled = 0;
	writer->blocks_taken++;
	return true;
}

uint8_t *queue_reserve(struct queue_writer *writer, size_t size)
{
	if (size > BLOCK_BYTES - writer->filled && (size > BLOCK_BYTES || !start_block(writer)))
		return NULL;
	return writer->blocks.base + blocks_bytes(writer->current) + writer->filled;
}

void queue_commit(struct queue_writer *writer, size_t size)
{
	writer->filled += (uint32_t)size;
}

static bool wait_for_room(struct queue_writer *writer)
{
	writer->control->writer_sleeps = 1;
	if (!queue_room(writer))
		poll(&(struct pollfd){ .fd = writer->socket, .events = POLLIN }, 1, -1);
	return drain_wake_ups(writer->socket);
}

bool queue_write(struct queue_writer *writer, const void *bytes, size_t size)
{
	for (const uint8_t *next = bytes; size;) {
		size_t piece = MIN(size, BLOCK_BYTES);
		uint8_t *room;
		while (!(room = queue_reserve(writer, piece)))
			if (!wait_for_room(writer))
				return false;
		memcpy(room, next, piece);
		queue_commit(writer, piece);
		next += piece;
		size -= piece;
	}
	return true;
}

size_t queue_resident_bytes(const struct queue_writer *writer)
{
	return blocks_bytes(writer->blocks.resident);
}

size_t queue_capacity(const struct queue_writer *writer)
{
	return blocks_bytes(writer->blocks.count);
}

size_t queue_room(const struct queue_writer *writer)
{
	return blocks_bytes(writer->blocks.count - (writer->blocks_taken - writer->control->blocks_freed));
}

int queue_writer_fd(const struct queue_writer *writer)
{
	return writer->socket;
}

static bool reader_connect(struct queue_reader *reader, struct error *err)
{
	size_t fd_count = 1;
	if (send(reader->socket, "", 1, MSG_NOSIGNAL) != 1 ||
	    !receive_with_fds(reader->socket, &reader->block_count, sizeof(reader->block_count),
			      &reader->memory_fd, &fd_count))
		return fail_silently(err);
	size_t size = blocks_bytes(reader->block_count);
	if (!(reader->base = shared_memory_map(reader->memory_fd, 0, size, false, err)) ||
	    !(reader->users = shared_memory_map(reader->memory_fd, size, writable_size(reader), true, err)))
		return false;
	reader->control = (struct queue_control *)(reader->users + reader->block_count);
	reader->holds = xcalloc(reader->block_count, sizeof(*reader->holds));
	queue_hold(reader, reader->base);
	return true;
}

struct queue_reader *queue_reader_open(int socket, struct error *err)
{
	struct queue_reader *reader = NEW(struct queue_reader, .socket = socket, .memory_fd = -1);
	if (reader_connect(reader, err))
		return reader;
	queue_reader_close(reader);
	return NULL;
}

void queue_reader_close(struct queue_reader *reader)
{
	if (!reader)
		return;
	close(reader->socket);
	fd_release(&reader->memory_fd);
	if (reader->base)
		munmap((void *)reader->base, blocks_bytes(reader->block_count));
	if (reader->users)
		munmap((void *)reader->users, writable_size(reader));
	free(reader->holds);
	free(reader);
}

static bool take_bytes(struct queue_reader *reader, const uint8_t **bytes, size_t *size)
{
	for (;;) {
		const uint8_t *block = reader->base + blocks_bytes(reader->current);
		const struct link *link = &reader->control->links[reader->current];
		uint32_t next = link->next; // First, so that a final `filled` is seen with it.
		uint32_t filled = link->filled;
		if (filled > reader->consumed) {
			*bytes = block + reader->consumed;
			*size = filled - reader->consumed;
			reader->consumed = filled;
			return true;
		}
		if (!next)
			return false;
		reader->current = next - 1;
		reader->consumed = 0;
		queue_hold(reader, reader->base + blocks_bytes(reader->current));
		queue_release(reader, block);
	}
}

enum queue_result queue_read(struct queue_reader *reader, const uint8_t **bytes, size_t *size)
{
	if (take_bytes(reader, bytes, size))
		return QUEUE_BYTES;
	bool is_open = drain_wake_ups(reader->socket);
	reader->control->reader_sleeps = 1;
	if (take_bytes(reader, bytes, size))
		return QUEUE_BYTES;
	return is_open ? QUEUE_EMPTY : QUEUE_CLOSED;
}

int queue_reader_fd(const struct queue_reader *reader)
{
	return reader->socket;
}

void queue_hold(struct queue_reader *reader, const uint8_t *bytes)
{
	reader->blocks_held += !reader->holds[(bytes - reader->base) / BLOCK_BYTES]++;
}

void queue_release(struct queue_reader *reader, const uint8_t *bytes)
{
	size_t block = (size_t)(bytes - reader->base) / BLOCK_BYTES;
	if (--reader->holds[block])
		return;
	reader->blocks_held--;
	reader->users[block] = 0;
	reader->control->blocks_freed++;
	wake(reader->socket, &reader->control->writer_sleeps);
}

bool queue_is_crowded(const struct queue_reader *reader)
{
	return reader->blocks_held * 2 > reader->block_count;
}

int queue_reader_memory(const struct queue_reader *reader, const uint8_t **base, size_t *size)
{
	*base = reader->base;
	*size = blocks_bytes(reader->block_count);
	return reader->memory_fd;
}
