// What a raw sample's record has no room or no field for. Each part rides in an EVENT_UPDATE record of a
// private kind, which perf ignores, and a sample's parts come directly before it. They are not notes, so that
// stack bytes can be read where they lie.
#pragma once

#include "common/model/sample.h"
#include "common/perf/abi.h"

// The numbers are stored in streams.
enum stack_part_kind {
	PART_STACK = 0, // More of the stack than the sample's dump holds.
	// A u64 for each interpreted frame, the innermost first (common/model/interpreted.h). Any other value
	// is an anchor: an address within the native frame that runs the frames since the previous anchor.
	PART_INTERPRETED = 1,
};

struct stack_part {
	uint64_t time; // The sample's, as is the thread.
	uint32_t tid;
	uint32_t kind;    // enum stack_part_kind
	uint64_t address; // Of the stack's bytes.
	struct bytes bytes;
};

enum { STACK_PART_HEADER_BYTES = 56, STACK_PART_MAX_BYTES = RECORD_MAX_BYTES - STACK_PART_HEADER_BYTES };

bool record_is_stack_part(const struct record *record);

// Returns false if the record is too short.
bool stack_part_parse(const struct record *record, struct stack_part *out);

size_t stack_part_record_size(size_t byte_count);

// Writes all of the record but the part's bytes, and returns where those go. perf wants the id of an event.
uint8_t *stack_part_begin(const struct stack_part *part, uint64_t event_id, uint8_t *record);
