// The two kinds of file in which a JIT names its code. Both may still be growing, so each parser takes the
// bytes that are not yet consumed, stops before an entry that is incomplete, and is called again with more.
// The bytes are untrusted, and nothing here touches a file.
#pragma once

#include "common/base/buffer.h"
#include "common/base/cursor.h"
#include "symbolize/head/code_map.h"

enum parse_result {
	PARSE_NEEDS_MORE,
	PARSE_AHEAD,     // The next entry is later than the time asked for.
	PARSE_DAMAGED,   // Nothing more can be read.
	PARSE_TOO_LARGE, // Likewise, because the code map is full.
};

// Lines of "START SIZE name", in hexadecimal and without times. A line of another form is skipped.
enum parse_result perf_map_parse(struct cursor *in, struct code_map *map);

// All zeros is the state at the start of a file.
struct jitdump {
	bool has_header;
	bool has_cpu_timestamps; // Rather than CLOCK_MONOTONIC; then every record is applied at once.
	struct buffer
		debug_info; // The body of the latest such record, which describes code still to be loaded.
};

void jitdump_deinit(struct jitdump *dump);

// Applies the loads and moves made up to a time on CLOCK_MONOTONIC.
enum parse_result jitdump_parse(struct jitdump *dump, struct cursor *in, uint64_t until_ns,
				struct code_map *map);
