// The unwind stage's output: what the recording becomes, the filters on the way, and the stream or
// perf.data file at their end.
#pragma once

#include "common/stream/reader.h"
#include "common/stream/sink.h"
#include "common/stream/tally.h"
#include "unwind/filters/filter.h"

struct output {
	struct filter last; // Writes to the sink.
	struct filter *first;
	struct recording recording;
	struct sink *sink;
	struct perf_file *file; // NULL when the sink is a queue.
	uint32_t records_in_round;
	uint64_t samples_written;
	struct tally tally; // Kept only for a file that we name, since no later stage will sum it up.
};

// Writes the preamble. A recording that is already unwound stays as it is and gets no filters.
void output_begin(struct output *output, struct sink *sink, const struct recording *input,
		  uint64_t rotate_ns);

static inline void output_write(struct output *output, const struct record *record, uint64_t time)
{
	output->first->write(output->first, record, time);
}

// Writes what the filters hold and the End note, and commits the file; or salvages it if a stage failed.
bool output_end(struct output *output, const struct ending *ending, struct error *err);

void output_deinit(struct output *output);

static inline bool output_is_named_file(const struct output *output)
{
	return output->sink->file.partial_path != NULL;
}
