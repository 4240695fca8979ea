// Opens what a reader was pointed at, finds out what it holds, and sets up a part for each run of records.
#pragma once

#include "common/perf/preamble.h"
#include "common/stream/record_reader.h"

struct input_part {
	struct record_reader records;
	char *name;                    // For messages.
	const struct byte_source *raw; // Before decompression, to measure progress.
	bool is_waiting;               // Its record has been cut but not yet handed on.
	uint64_t time;                 // Of that record, when there are several parts.
};

// All zeros is a closed input.
struct input {
	char *name;
	ARRAY(struct input_part) parts; // The first one has the preamble.
	ARRAY(struct region) regions;
	ARRAY(int) descriptors;
	struct queue_reader *queue;
	uint64_t total_bytes; // 0 unless it is a file or directory.
	uint64_t held_bytes;  // Copied into memory.
	bool is_compressed;
	bool has_file_header; // Otherwise the preamble's records describe the events.
	char damage[256]; // Completes "NAME ...": what is wrong with the file even if its records are whole.
	uint64_t damage_offset;
};

// Waits for the first bytes. A file's header goes into the preamble. Close the input after a failure too.
bool input_open(struct input *input, const struct endpoint *endpoint, struct preamble *preamble,
		struct error *err);
void input_close(struct input *input);

// Blocks until there may be more to read. Fails once the stage is interrupted.
bool input_wait(const struct input *input, struct error *err);
