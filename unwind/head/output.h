// The unwind stage's output: what the recording becomes, the filters on the way, and the stream or
// perf.data file at their end.
#pragma once

#include "common/stream/reader.h"
#include "common/stream/stream_writer.h"
#include "common/stream/tally.h"
#include "unwind/filters/filter.h"

struct unwind_output {
	struct filter last; // Encodes and writes.
	struct filter *first;
	struct recording recording;
	struct stream_writer *writer;
	struct buffer encoded;
	uint32_t records_in_round;
	uint64_t samples_written;
	struct tally tally; // Kept only for a file that we name, since no later stage will sum it up.
};

// Writes the preamble. A recording that is already unwound stays as it is and is only marked for rotation.
void output_begin(struct unwind_output *output, struct stream_writer *writer, const struct recording *input,
		  uint64_t rotate_ns);

// Takes an item of the input recording, and may change it.
void output_write(struct unwind_output *output, struct item *item);

// Writes what the filters hold and the End note, and commits the file; or salvages it if a stage failed.
bool output_end(struct unwind_output *output, const struct ending *ending, struct error *err);

void output_deinit(struct unwind_output *output);

static inline bool output_is_named_file(const struct unwind_output *output)
{
	return output->writer->file.partial_path != NULL;
}
