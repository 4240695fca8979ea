// The perf maps and jitdumps that the head follows as they grow. It never reads them: workers do (see
// symbolize/jit_protocol.h), and the head waits for each step, so that names do not depend on their pace.
#pragma once

#include <sys/stat.h>

#include "common/jit/jit_clocks.h"
#include "common/model/module.h"

// Generated code has made-up file offsets from here on, clear of the addresses that stand for unnamed code.
#define FIRST_GENERATED_OFFSET (UINT64_C(1) << 60)

struct segments;

struct code_log {
	struct module module; // Its path is the file's, and its number the attachment's.
	char *problem;        // Why it cannot be read, or no further; or NULL.
	int fd;               // -1 if it cannot be read at all.
	bool is_jitdump;

	struct code_index index;
	uint64_t first_offset; // With an entry's position, this makes a file offset that no other code has.
	struct log_position position;
	enum log_status status;
	struct stat seen;
	uint64_t next_look_time;

	uint64_t needed_until; // Once it is released, the number of segments that must be written first; else
			       // 0.
};

// Set the first three; the rest starts as zeros.
struct code_logs {
	struct segments *segments; // It has the workers.
	size_t max_entries;        // Of all logs together.
	struct jit_clocks clocks;

	struct table by_attachment;
	uint32_t created;
	uint64_t started; // Counts the times that a log was begun, or begun again.
	size_t entry_count;
};

void code_logs_deinit(struct code_logs *logs);

// Takes over the descriptor and the problem, one of which is given.
struct code_log *code_logs_add(struct code_logs *logs, const char *path, int fd, char *problem);

// Accepts NULL. The file stays open until code_logs_sweep finds that no question about it is unanswered.
void code_logs_release(struct code_logs *logs, struct code_log *log);
void code_logs_sweep(struct code_logs *logs);

// As pool_config.describe.
int code_logs_describe(const struct code_logs *logs, uint32_t attachment, struct buffer *description);

// Indexes the log as far as a record time, and returns that time on the log's clock. A perf map, for which
// the view is NULL, has no times and is indexed whole. Whether the file has grown is checked once in a
// millisecond of record time; clear `next_look_time` to have it checked now.
uint64_t code_logs_advance(struct code_logs *logs, struct code_log *log, const struct jitdump_view *view,
			   uint64_t time);

// Whether a jitdump breaks off before this time of its own, because its writer holds the rest in a buffer.
bool code_log_is_unflushed(const struct code_log *log, uint64_t log_time);
