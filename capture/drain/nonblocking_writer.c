#include "capture/drain/nonblocking_writer.h"

#include "capture/drain/copier.h"
#include "common/base/error.h"
#include "common/base/units.h"
#include "common/ipc/queue.h"
#include "common/stream/warnings.h"

#define BACKLOG_BYTES MIB

struct nonblocking_writer {
	struct queue_writer *queue;
	struct copier *copier; // NULL under the driver.
	const struct recording *recording;
	bool is_released;
	size_t room_for_dumps, room_for_samples; // How much of the queue must be free to take them.
	struct buffer backlog;
	size_t backlog_limit; // Higher at first, for the description of all that is running.
	struct buffer scratch;
};

struct nonblocking_writer *writer_open(const struct endpoint *output, size_t capacity, struct error *err)
{
	struct nonblocking_writer *writer = xcalloc(1, sizeof(*writer));
	int socket = output->queue_socket;
	if ((socket < 0 && !(writer->copier = copier_start(output->path, &socket, err))) ||
	    !(writer->queue = queue_writer_open(socket, capacity, err))) {
		writer_close(writer);
		return NULL;
	}
	capacity = queue_capacity(writer->queue);
	writer->room_for_samples = MAX(capacity / 16, 2 * QUEUE_BLOCK_BYTES);
	writer->room_for_dumps = MAX(capacity / 4, 3 * QUEUE_BLOCK_BYTES);
	return writer;
}

static bool disconnect(struct nonblocking_writer *writer, bool keep, struct error *err)
{
	queue_writer_close(writer->queue);
	bool is_written = !writer->copier || copier_finish(writer->copier, keep, err);
	writer->queue = NULL;
	writer->copier = NULL;
	return is_written;
}

bool writer_finish(struct nonblocking_writer *writer, struct error *err)
{
	warnings_encode_raised(writer->recording, &writer->backlog);
	note_encode_end(writer->recording, UNSPOOL__END__OUTCOME__COMPLETE, NULL, &writer->backlog);
	bool has_reader = queue_write(writer->queue, writer->backlog.bytes, writer->backlog.size);
	return disconnect(writer, true, err) && (has_reader || fail_reader_gone(err));
}

void writer_close(struct nonblocking_writer *writer)
{
	if (!writer)
		return;
	disconnect(writer, false, NULL);
	buffer_deinit(&writer->backlog);
	buffer_deinit(&writer->scratch);
	free(writer);
}

void writer_begin(struct nonblocking_writer *writer, const struct recording *recording)
{
	writer->recording = recording;
	recording_encode(recording, &writer->backlog);
}

void writer_release(struct nonblocking_writer *writer)
{
	writer->is_released = true;
	writer->backlog_limit = writer->backlog.size + BACKLOG_BYTES;
	writer_flush(writer);
}

enum pressure writer_pressure(const struct nonblocking_writer *writer)
{
	if (writer->backlog.size)
		return writer->backlog.size < writer->backlog_limit ? PRESSURE_ESSENTIALS_ONLY
								    : PRESSURE_FULL;
	size_t room = queue_room(writer->queue);
	if (room >= writer->room_for_dumps)
		return PRESSURE_NONE;
	if (room >= writer->room_for_samples)
		return PRESSURE_NO_DUMPS;
	return room >= writer->room_for_samples / 2 ? PRESSURE_NO_SAMPLES : PRESSURE_ESSENTIALS_ONLY;
}

// Half of the spare room, so that deep stacks lose their outer parts before any stack is lost whole. That
// also leaves enough for the ends of blocks, which records do not fill.
size_t writer_room_for_stack(const struct nonblocking_writer *writer)
{
	if (writer_pressure(writer) != PRESSURE_NONE)
		return 0;
	size_t room = queue_room(writer->queue);
	return RECORD_MAX_BYTES + (room - MIN(room, writer->room_for_dumps)) / 2;
}

static bool enqueue(struct nonblocking_writer *writer, const void *bytes, size_t size)
{
	uint8_t *room = queue_reserve(writer->queue, size);
	if (!room)
		return false;
	memcpy(room, bytes, size);
	queue_commit(writer->queue, size);
	return true;
}

void writer_put(struct nonblocking_writer *writer, const void *bytes, size_t size)
{
	if (!writer->is_released || writer->backlog.size || !enqueue(writer, bytes, size))
		buffer_append(&writer->backlog, bytes, size);
}

void writer_put_sideband(struct nonblocking_writer *writer, const struct sideband *sideband)
{
	writer->scratch.size = 0;
	sideband_encode(sideband, &writer->scratch);
	writer_put(writer, writer->scratch.bytes, writer->scratch.size);
}

void writer_put_note(struct nonblocking_writer *writer, Note *note, uint64_t time)
{
	note->has_time = time != 0;
	note->time = time;
	writer->scratch.size = 0;
	if (note_encode(writer->recording, note, &writer->scratch))
		writer_put(writer, writer->scratch.bytes, writer->scratch.size);
}

uint8_t *writer_extend(struct nonblocking_writer *writer, size_t size)
{
	uint8_t *room = queue_reserve(writer->queue, size);
	queue_commit(writer->queue, size); // The reader sees it only after the next call.
	return room;
}

void writer_flush(struct nonblocking_writer *writer)
{
	struct buffer *backlog = &writer->backlog;
	warnings_encode_raised(writer->recording, backlog);
	size_t moved = 0;
	while (moved < backlog->size) {
		size_t piece = MIN(backlog->size - moved, QUEUE_BLOCK_BYTES);
		if (!enqueue(writer, backlog->bytes + moved, piece))
			break;
		moved += piece;
	}
	if (moved == backlog->size) {
		buffer_deinit(backlog);
		writer->backlog_limit = BACKLOG_BYTES;
	} else if (moved) {
		buffer_discard(backlog, moved);
	}
	queue_flush(writer->queue);
}

size_t writer_resident_bytes(const struct nonblocking_writer *writer)
{
	return queue_resident_bytes(writer->queue);
}

int writer_fd(const struct nonblocking_writer *writer)
{
	return queue_writer_fd(writer->queue);
}
