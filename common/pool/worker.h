// The worker's side of a pool (see pool.h).
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "common/ipc/heartbeat.h"

struct buffer;

#define NO_ATTACHMENT UINT32_MAX

enum { MAX_CRASHES = 2 };

struct attachment {
	uint32_t number;
	int fd;                     // Now the worker's to close; -1 if there is none.
	const uint8_t *description; // Lasts for the call.
	uint32_t crash_count;       // 1: do only what is simple and small. MAX_CRASHES: do not touch it.
	bool blamed_for_size;       // It was last blamed for the memory cap, not for a crash or hang.
};

struct worker_handlers {
	void (*attach)(void *context, const struct attachment *attachment);
	// The request is aligned to 8, and the reply starts empty. The reply must depend on the request and
	// its attachments alone, never on earlier jobs.
	void (*serve)(void *context, const uint8_t *request, size_t size, struct buffer *reply);
	void *context;
};

// Whether a pool started this process.
bool worker_is_this_process(void);

// Confines this process (common/system/confinement.h), serves jobs until the head goes, and returns the exit
// status.
int worker_run(const struct worker_handlers *handlers);

// Gets an attachment from the head and passes it to the attach handler. Outside a worker it does nothing.
void worker_fetch_attachment(uint32_t number);

// The calls below tell the head what a worker is doing, should it die, and count as progress.
// Outside a worker they do nothing.

// Returns false for an item that was given up, to which the worker must reply without working on it.
bool worker_begin_item(uint32_t item);

// Brackets work on an attachment's untrusted contents; pass NO_ATTACHMENT when leaving.
void worker_enter_attachment(uint32_t number);
