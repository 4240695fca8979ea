#include "capture/perf/ring.h"

#include <sched.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/prctl.h>

#include "common/base/cursor.h"
#include "common/system/perf_access.h"

enum { PUBLISH_EVERY_BYTES = 64 * 1024 };

bool ring_open(struct ring *ring, uint32_t cpu, clockid_t clock, uint64_t size, uint32_t wake_bytes)
{
	struct perf_event_attr attr = perf_dummy_attr();
	attr.use_clockid = true;
	attr.clockid = clock;
	attr.comm = true; // For ring_flush_pending_losses; until then the event is off.
	attr.watermark = true;
	attr.wakeup_watermark = wake_bytes;
	SCOPED_FD int fd = perf_event_open(&attr, 0, (int)cpu, -1, 0);
	if (fd < 0)
		return false;
	size_t page = (size_t)getpagesize();
	uint8_t *base = mmap(NULL, page + size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
	if (base == MAP_FAILED)
		return false;
	*ring = (struct ring){
		.fd = fd_take(&fd), .cpu = cpu, .control = (void *)base, .data = base + page, .size = size
	};
	return true;
}

void ring_close(struct ring *ring)
{
	if (!ring_is_open(ring))
		return;
	munmap(ring->control, (size_t)getpagesize() + ring->size);
	close(ring->fd);
	*ring = (struct ring){ 0 };
}

// Acquire: the records before the head are complete.
static uint64_t load_head(const struct ring *ring)
{
	return ring_is_open(ring) ? __atomic_load_n(&ring->control->data_head, __ATOMIC_ACQUIRE) : 0;
}

bool ring_note_head(struct ring *ring)
{
	uint64_t previous = ring->limit;
	ring->limit = load_head(ring);
	return ring->limit != previous;
}

bool ring_has_unread(const struct ring *ring)
{
	return load_head(ring) != ring->tail;
}

static void publish_tail(struct ring *ring)
{
	// Our reads must be done before the kernel may overwrite, and the head be read only afterwards.
	__atomic_store_n(&ring->control->data_tail, ring->tail, __ATOMIC_SEQ_CST);
	uint64_t head = load_head(ring);
	if (head - ring->published_tail + ring->largest_record >= ring->size)
		ring->head_when_full = head;
	ring->published_tail = ring->tail;
}

bool ring_next(struct ring *ring, struct buffer *scratch, struct record *out)
{
	bool is_done = ring->tail == ring->limit;
	if (ring->tail - ring->published_tail >= (is_done ? 1 : PUBLISH_EVERY_BYTES))
		publish_tail(ring);
	if (is_done)
		return false;
	// Records are aligned to 8 bytes, so a header never wraps.
	uint64_t offset = ring->tail & (ring->size - 1), before_end = ring->size - offset;
	const uint8_t *bytes = ring->data + offset;
	size_t size = ((const struct perf_event_header *)bytes)->size;
	if (size > before_end) {
		scratch->size = 0;
		buffer_append(scratch, bytes, before_end);
		buffer_append(scratch, ring->data, size - before_end);
		bytes = scratch->bytes;
	}
	*out = record_view(bytes, size);
	ring->tail += size;
	return true;
}

bool ring_may_have_pending_losses(const struct ring *ring)
{
	return ring->head_when_full && ring->head_when_full == load_head(ring);
}

// Renaming ourselves on the ring's CPU makes its own event write a COMM record.
static void force_record(const struct ring *ring)
{
	cpu_set_t allowed, only = { 0 };
	CPU_SET(ring->cpu, &only);
	if (sched_getaffinity(0, sizeof(allowed), &allowed) < 0 ||
	    sched_setaffinity(0, sizeof(only), &only) < 0)
		return;
	char name[16] = "";
	prctl(PR_GET_NAME, name);
	ioctl(ring->fd, PERF_EVENT_IOC_ENABLE, 0);
	prctl(PR_SET_NAME, name);
	ioctl(ring->fd, PERF_EVENT_IOC_DISABLE, 0);
	sched_setaffinity(0, sizeof(allowed), &allowed);
}

uint64_t ring_flush_pending_losses(struct ring *ring)
{
	const size_t count_offset = sizeof(struct perf_event_header) + sizeof(uint64_t); // After the id.
	force_record(ring);
	ring_note_head(ring);
	SCOPED_BUFFER struct buffer scratch = { 0 };
	uint64_t count = 0;
	for (struct record record; ring_next(ring, &scratch, &record);)
		if (record.type == PERF_RECORD_LOST)
			count += load_u64(record.bytes + count_offset);
	return count;
}
