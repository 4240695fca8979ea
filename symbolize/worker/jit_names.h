// A worker's side of symbolize/jit_protocol.h.
#pragma once

#include "symbolize/jit_protocol.h"
#include "symbolize/worker/resolver.h"

// Set the first two; the rest starts as zeros.
struct jit_log {
	int fd;
	bool is_jitdump;

	// The latest answer.
	struct buffer name, readable_name, path;
	struct resolved_line line;
};

void jit_log_step(const struct jit_log *log, struct log_position position, struct buffer *reply);

// The answer borrows from both arguments. It has no lines if the log no longer names the code.
struct resolved jit_log_name(struct jit_log *log, uint64_t address, const struct code_question *code);
