#include "common/stream/stream_writer.h"

#include <fcntl.h>
#include <poll.h>

#include "common/base/error.h"
#include "common/base/units.h"
#include "common/ipc/queue.h"
#include "common/perf/preamble.h"

// What follows the unwind stage is small, and a short queue stays in the caches.
#define QUEUE_BYTES_BETWEEN_HEADS (2 * MIB)

bool stream_writer_open(struct stream_writer *writer, const struct endpoint *output, struct error *err)
{
	*writer = (struct stream_writer){ .file.fd = -1 };
	if (output->queue_socket >= 0) {
		writer->queue = queue_writer_open(output->queue_socket, QUEUE_BYTES_BETWEEN_HEADS, err);
		return writer->queue != NULL;
	}
	if (!output_file_open(&writer->file, output->path, true, 0666, err))
		return false;
	// A larger pipe needs fewer wake-ups. On anything else this fails, and does no harm.
	fcntl(writer->file.fd, F_SETPIPE_SZ, (int)MIB);
	return true;
}

void stream_writer_deinit(struct stream_writer *writer)
{
	queue_writer_close(writer->queue);
	writer->queue = NULL;
	output_file_deinit(&writer->file);
}

void stream_writer_write(struct stream_writer *writer, const void *bytes, size_t size)
{
	if (!writer->queue)
		output_file_write(&writer->file, bytes, size);
	else if (!writer->reader_has_gone)
		writer->reader_has_gone = !queue_write(writer->queue, bytes, size);
}

void stream_writer_begin(struct stream_writer *writer, const struct recording *recording)
{
	SCOPED_BUFFER struct buffer preamble = { 0 };
	preamble_encode(recording, writer->queue && recording->is_live, &preamble);
	stream_writer_write(writer, preamble.bytes, preamble.size);
}

bool stream_writer_flush(struct stream_writer *writer, struct error *err)
{
	if (writer->reader_has_gone)
		return fail_reader_gone(err);
	if (!writer->queue)
		return output_file_flush(&writer->file, err);
	queue_flush(writer->queue);
	return true;
}

bool stream_writer_commit(struct stream_writer *writer, struct error *err)
{
	if (!writer->queue)
		return output_file_commit(&writer->file, err);
	writer->reader_has_gone |= poll(&(struct pollfd){ stream_writer_fd(writer), 0 }, 1, 0) > 0;
	return stream_writer_flush(writer, err);
}

int stream_writer_fd(const struct stream_writer *writer)
{
	return writer->queue ? queue_writer_fd(writer->queue) : writer->file.fd;
}
