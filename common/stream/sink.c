#include "common/stream/sink.h"

#include <fcntl.h>
#include <poll.h>

#include "common/base/error.h"
#include "common/base/units.h"
#include "common/ipc/queue.h"

// What follows the unwind stage is small, and a short queue stays in the caches.
#define QUEUE_BYTES_BETWEEN_HEADS (4 * MIB)

bool sink_open(struct sink *sink, const struct endpoint *output, struct error *err)
{
	*sink = (struct sink){ .file.fd = -1 };
	if (output->queue_socket >= 0) {
		sink->queue = queue_writer_open(output->queue_socket, QUEUE_BYTES_BETWEEN_HEADS, err);
		return sink->queue != NULL;
	}
	if (!output_file_open(&sink->file, output->path, true, 0666, err))
		return false;
	fcntl(sink->file.fd, F_SETPIPE_SZ, (int)MIB); // Fewer wake-ups, if it is a pipe and that is allowed.
	return true;
}

void sink_deinit(struct sink *sink)
{
	queue_writer_close(sink->queue);
	sink->queue = NULL;
	output_file_deinit(&sink->file);
}

void sink_write(struct sink *sink, const void *bytes, size_t size)
{
	if (!sink->queue)
		output_file_write(&sink->file, bytes, size);
	else if (!sink->reader_has_gone)
		sink->reader_has_gone = !queue_write(sink->queue, bytes, size);
}

bool sink_flush(struct sink *sink, struct error *err)
{
	if (sink->reader_has_gone)
		return error_as_false(error_set(err, EXIT_OK, "%s", ""));
	if (!sink->queue)
		return output_file_flush(&sink->file, err);
	queue_flush(sink->queue);
	return true;
}

bool sink_commit(struct sink *sink, struct error *err)
{
	if (!sink->queue)
		return output_file_commit(&sink->file, err);
	sink->reader_has_gone |= poll(&(struct pollfd){ sink_fd(sink), 0 }, 1, 0) > 0;
	return sink_flush(sink, err);
}

int sink_fd(const struct sink *sink)
{
	return sink->queue ? queue_writer_fd(sink->queue) : sink->file.fd;
}
