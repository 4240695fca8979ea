// A perf map or jitdump file, followed as it grows, and the code that it has named so far.
#pragma once

#include "symbolize/head/jit/log_format.h"

struct code_log {
	struct module module; // Its path is the file's; NULL while no file is known.
	char *problem;        // Why it cannot be read, or no further; or NULL.
	int fd;               // -1 unless it is being read.
	bool is_jitdump;
	struct jitdump jitdump;
	struct code_map map;
	enum parse_result state;
	struct buffer window; // The last bytes read.
	size_t consumed;      // Of the window.
	uint64_t window_end;  // In the file.
};

#define CODE_LOG_INIT    \
	{                \
		.fd = -1 \
	}

// Takes over the descriptor and the problem, one of which is given. Forgets any earlier file.
void code_log_start(struct code_log *log, const char *path, int fd, char *problem);
void code_log_deinit(struct code_log *log);

// Applies the entries up to a time on CLOCK_MONOTONIC, or all of them if they have none.
// Once the end of the file has been reached, it is only read again if `look_again`. The names may grow by
// `room` bytes.
void code_log_advance(struct code_log *log, uint64_t until_ns, bool look_again, size_t room);

// Whether the last advance met the end of a jitdump in mid-entry: its writer holds the rest in a buffer.
bool code_log_is_unflushed(const struct code_log *log);
