// One of the kernel's rings. The kernel moves the head, and we move the tail.
//
// A ring belongs to a dummy event on this process, and the real events are redirected into it. So it can
// be sized before they are opened, and polled whichever of their tasks have exited.
#pragma once

#include <time.h>

#include "common/base/buffer.h"
#include "common/perf/abi.h"

struct copy_reader;

struct ring {
	int fd;
	uint32_t cpu;
	struct perf_event_mmap_page *control; // NULL if the ring is not open.
	const uint8_t *data;
	struct copy_reader *copies; // Where BPF puts the stacks of its samples, or NULL.
	uint64_t size;
	uint64_t largest_record;
	uint64_t tail;
	uint64_t limit;           // Where reading stops: the head, when it was last noted.
	uint64_t published_tail;  // What the kernel knows.
	uint64_t head_when_full;  // The head when the largest record last would not have fitted, or 0.
	uint64_t reported_losses; // The sum of its LOST records.
};

// Polling reports input whenever `wake_bytes` more were written. Failure leaves its cause in errno.
bool ring_open(struct ring *ring, uint32_t cpu, clockid_t clock, uint64_t size, uint32_t wake_bytes);
void ring_close(struct ring *ring);

// One that is not open has no records.
static inline bool ring_is_open(const struct ring *ring)
{
	return ring->control != NULL;
}

// Makes the kernel's head the limit for ring_next. Returns whether it has moved since the last call.
bool ring_note_head(struct ring *ring);

bool ring_has_unread(const struct ring *ring);

// Gives the next record before the noted head, which lasts until the next call. One that wraps around is
// joined in `scratch`. Call it until it returns false, to give all the room back.
bool ring_next(struct ring *ring, struct buffer *scratch, struct record *out);

// Whether it was full and nothing was written since, so that losses may be waiting for their LOST record.
bool ring_may_have_pending_losses(const struct ring *ring);

// Makes the kernel write that LOST record, and returns its count: 0 if we may not run on the ring's CPU.
// The events must have been stopped, and the ring emptied.
uint64_t ring_flush_pending_losses(struct ring *ring);
