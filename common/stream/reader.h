// Reads records from anything that holds a perf stream: a queue, a pipe, a perf.data file or directory,
// with compressed records or wholly under zstd or gzip (a .unspool file is a symbolized stream under zstd).
// The input is untrusted. Damage ends the stream after its last whole record.
#pragma once

#include "common/base/error.h"
#include "common/perf/item.h"
#include "common/stream/endpoint.h"

struct queue_reader;
struct stream_reader;

// Waits for the preamble. Fails, naming the input and the cause, if this is no stream that we can read;
// silently if a queue closes before its first byte. The preamble's ordinary records are delivered later.
struct stream_reader *stream_reader_open(const struct endpoint *input, struct error *err);
void stream_reader_close(struct stream_reader *reader);

const struct recording *stream_reader_recording(const struct stream_reader *reader);
const char *stream_reader_name(const struct stream_reader *reader); // For messages.

enum read_result {
	READ_RECORD,
	READ_WAIT, // Nothing yet: poll stream_reader_fd for input.
	READ_END,  // See stream_reader_ending.
};

// Never blocks. The record lasts until the next call, or longer if it lies in a region.
// Not delivered: what the recording has absorbed, the End note, the wrappers of compressed records, and
// types that perf 6.1 would choke on, except deferred chains and a symbolized stream's own.
enum read_result stream_reader_next(struct stream_reader *reader, struct record *out);

// As stream_reader_next, but decodes the record, and joins OuterFrames notes to their sample. The item lasts
// until the next call. A record that cannot be decoded is damage.
enum read_result stream_reader_next_item(struct stream_reader *reader, struct item *out);
int stream_reader_fd(const struct stream_reader *reader);

// Records of unknown types that were skipped.
uint64_t stream_reader_skipped(const struct stream_reader *reader);

// Treats the record last delivered as damage: the stream ends, and the reason gains the byte offset.
void stream_reader_reject(struct stream_reader *reader, const struct error *cause);

// How the stream ended: as its End note says; else DAMAGED_INPUT if it is damaged, cut short, or ours
// and has none; or STAGE_FAILED for a queue that closed without one.
struct ending {
	Unspool__End__Outcome outcome;
	char reason[1024];
	bool is_announced; // By an End note.
};

// Whether the run stopped early by its own fault, as opposed to its input's.
static inline bool ending_is_failure(const struct ending *ending)
{
	return ending->outcome == UNSPOOL__END__OUTCOME__STAGE_FAILED ||
	       ending->outcome == UNSPOOL__END__OUTCOME__MEMORY_CAP;
}

// Whether an output is too poor to replace an older file of its name.
static inline bool ending_spares_older_files(const struct ending *ending, bool has_samples)
{
	return ending_is_failure(ending) ||
	       (ending->outcome != UNSPOOL__END__OUTCOME__COMPLETE && !has_samples);
}

const struct ending *stream_reader_ending(const struct stream_reader *reader);

// Appends what closes a copy of the stream: the count of the records that were skipped, and an End note.
void stream_reader_encode_end(const struct stream_reader *reader, const struct ending *ending,
			      struct buffer *out);

// Fails, with the ending's kind and reason, unless the stream is complete.
bool ending_is_complete(const struct ending *ending, struct error *err);

// Memory that another process can map from `fd`: the queue, or each regular file that is read in place.
// A record in a file's region lasts until the reader is closed, one in the queue's while it is held.
struct region {
	int fd;
	const uint8_t *base;
	size_t size;
};

size_t stream_reader_regions(const struct stream_reader *reader, const struct region **regions);
struct queue_reader *stream_reader_queue(const struct stream_reader *reader); // NULL for other inputs.

// Bytes of input consumed, and their total, which is 0 unless the input is a file or directory.
void stream_reader_progress(const struct stream_reader *reader, uint64_t *done, uint64_t *total);
