#include "capture/drain/outlet.h"

#include "capture/drain/copier.h"
#include "common/base/error.h"
#include "common/base/units.h"
#include "common/ipc/queue.h"

#define BACKLOG_BYTES MIB

struct outlet {
	struct queue_writer *queue;
	struct copier *copier; // NULL under the driver.
	const struct recording *recording;
	bool is_released;
	size_t room_for_dumps, room_for_samples; // How much of the queue must be free to take them.
	struct buffer backlog;
	size_t backlog_limit; // Higher at first, for the description of all that is running.
	struct buffer scratch;
};

struct outlet *outlet_open(const struct endpoint *output, size_t capacity, struct error *err)
{
	struct outlet *outlet = xcalloc(1, sizeof(*outlet));
	int socket = output->queue_socket;
	if ((socket < 0 && !(outlet->copier = copier_start(output->path, &socket, err))) ||
	    !(outlet->queue = queue_writer_open(socket, capacity, err))) {
		outlet_close(outlet);
		return NULL;
	}
	capacity = queue_capacity(outlet->queue);
	outlet->room_for_samples = MAX(capacity / 16, 2 * QUEUE_BLOCK_BYTES);
	outlet->room_for_dumps = MAX(capacity / 4, 3 * QUEUE_BLOCK_BYTES);
	return outlet;
}

static bool disconnect(struct outlet *outlet, bool keep, struct error *err)
{
	queue_writer_close(outlet->queue);
	bool is_written = !outlet->copier || copier_finish(outlet->copier, keep, err);
	outlet->queue = NULL;
	outlet->copier = NULL;
	return is_written;
}

bool outlet_finish(struct outlet *outlet, struct error *err)
{
	note_encode_end(outlet->recording, UNSPOOL__END__OUTCOME__COMPLETE, NULL, &outlet->backlog);
	bool has_reader = queue_write(outlet->queue, outlet->backlog.bytes, outlet->backlog.size);
	return disconnect(outlet, true, err) &&
	       (has_reader || error_as_false(error_set(err, EXIT_OK, "%s", "")));
}

void outlet_close(struct outlet *outlet)
{
	if (!outlet)
		return;
	disconnect(outlet, false, NULL);
	buffer_deinit(&outlet->backlog);
	buffer_deinit(&outlet->scratch);
	free(outlet);
}

void outlet_begin(struct outlet *outlet, const struct recording *recording)
{
	outlet->recording = recording;
	recording_encode(recording, &outlet->backlog);
}

void outlet_release(struct outlet *outlet)
{
	outlet->is_released = true;
	outlet->backlog_limit = outlet->backlog.size + BACKLOG_BYTES;
	outlet_flush(outlet);
}

enum pressure outlet_pressure(const struct outlet *outlet)
{
	if (outlet->backlog.size)
		return outlet->backlog.size < outlet->backlog_limit ? PRESSURE_ESSENTIALS_ONLY
								    : PRESSURE_FULL;
	size_t room = queue_room(outlet->queue);
	if (room >= outlet->room_for_dumps)
		return PRESSURE_NONE;
	if (room >= outlet->room_for_samples)
		return PRESSURE_NO_DUMPS;
	return room >= outlet->room_for_samples / 2 ? PRESSURE_NO_SAMPLES : PRESSURE_ESSENTIALS_ONLY;
}

static bool enqueue(struct outlet *outlet, const void *bytes, size_t size)
{
	uint8_t *room = queue_reserve(outlet->queue, size);
	if (!room)
		return false;
	memcpy(room, bytes, size);
	queue_commit(outlet->queue, size);
	return true;
}

void outlet_put(struct outlet *outlet, const void *bytes, size_t size)
{
	if (!outlet->is_released || outlet->backlog.size || !enqueue(outlet, bytes, size))
		buffer_append(&outlet->backlog, bytes, size);
}

void outlet_put_sideband(struct outlet *outlet, const struct sideband *sideband)
{
	outlet->scratch.size = 0;
	sideband_encode(sideband, &outlet->scratch);
	outlet_put(outlet, outlet->scratch.bytes, outlet->scratch.size);
}

void outlet_put_note(struct outlet *outlet, Note *note, uint64_t time)
{
	note->has_time = time != 0;
	note->time = time;
	outlet->scratch.size = 0;
	if (note_encode(outlet->recording, note, &outlet->scratch))
		outlet_put(outlet, outlet->scratch.bytes, outlet->scratch.size);
}

uint8_t *outlet_extend(struct outlet *outlet, size_t size)
{
	uint8_t *room = queue_reserve(outlet->queue, size);
	queue_commit(outlet->queue, size); // The reader sees it only after the next call.
	return room;
}

void outlet_flush(struct outlet *outlet)
{
	struct buffer *backlog = &outlet->backlog;
	size_t moved = 0;
	while (moved < backlog->size) {
		size_t piece = MIN(backlog->size - moved, QUEUE_BLOCK_BYTES);
		if (!enqueue(outlet, backlog->bytes + moved, piece))
			break;
		moved += piece;
	}
	if (moved == backlog->size) {
		buffer_deinit(backlog);
		outlet->backlog_limit = BACKLOG_BYTES;
	} else if (moved) {
		buffer_discard(backlog, moved);
	}
	queue_flush(outlet->queue);
}

int outlet_fd(const struct outlet *outlet)
{
	return queue_writer_fd(outlet->queue);
}
