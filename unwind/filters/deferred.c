// A deferred sample holds a cookie in place of its user chain, which comes in a record of its own when
// the thread returns to user mode. Until then the sample waits here, and so that order holds, so does
// everything after it. The wait is bounded in record time and in bytes, never in wall time.
#include "common/base/error.h"
#include "common/base/units.h"
#include "common/perf/sample.h"
#include "common/perf/sideband.h"
#include "unwind/filters/filter.h"

#define MAX_WAIT_NS (2 * NS_PER_SECOND)
#define MAX_HELD_BYTES (32 * MIB)
enum { RECENT_THREADS = 1024 };

struct held {
	struct held *next;
	struct buffer record;
	uint64_t time;
	// For a sample that waits. All that wait for one thread have the same cookie.
	bool waits;
	uint32_t tid;
	uint64_t cookie;
	struct held *earlier_of_thread, *later_of_thread;
};

// The kernel can take one more sample under a cookie while it writes that cookie's record.
struct delivered {
	uint32_t tid;
	uint64_t cookie;
	struct buffer entries;
};

struct deferred_filter {
	struct filter filter;
	const struct recording *recording;
	struct held *first, *last;
	size_t held_bytes;
	struct table newest_waiting; // By tid.
	struct delivered latest[RECENT_THREADS];
	struct buffer chain;
};

// Returns the place of the deferral marker, or the chain's depth.
static size_t find_marker(struct chain chain)
{
	return chain.depth >= 2 && chain_at(chain, chain.depth - 2) == CONTEXT_USER_DEFERRED ? chain.depth - 2
											     : chain.depth;
}

static void complete(struct deferred_filter *self, struct held *held, struct chain user, enum stack_end end)
{
	SCOPED_BUFFER struct buffer before = held->record;
	const struct record record = record_view(before.bytes, before.size);
	struct sample sample;
	struct error unused;
	sample_parse(self->recording, &record, &sample, &unused); // It parsed when it was held.

	self->chain.size = 0;
	buffer_append(&self->chain, sample.chain.entries, find_marker(sample.chain) * sizeof(uint64_t));
	if (user.depth)
		buffer_append_u64(&self->chain, PERF_CONTEXT_USER);
	buffer_append(&self->chain, user.entries, user.depth * sizeof(uint64_t));
	sample.chain = (struct chain){ self->chain.bytes, self->chain.size / sizeof(uint64_t) };
	sample.has_tail = true;
	sample.tail = (struct sample_tail){ .end = (uint8_t)end };

	held->record = (struct buffer){ 0 };
	sample_encode(&sample, sample.event->attr.sample_type, &held->record);
	self->held_bytes += held->record.size - before.size;
	held->waits = false;
}

static void end_wait(struct deferred_filter *self, uint32_t tid, struct chain user, enum stack_end end)
{
	for (struct held *held = table_pointer(&self->newest_waiting, tid); held;
	     held = held->earlier_of_thread)
		complete(self, held, user, end);
	table_remove(&self->newest_waiting, tid);
}

static void give_up(struct deferred_filter *self, uint32_t tid)
{
	end_wait(self, tid, (struct chain){ 0 }, END_DEFERRED_MISSING);
}

// Gives up on the oldest sample alone: later ones of the same stay in the kernel may still be in time.
static void give_up_first(struct deferred_filter *self)
{
	struct held *first = self->first;
	struct table_entry *newest = table_find(&self->newest_waiting, first->tid);
	if (newest->pointer == first)
		table_remove(&self->newest_waiting, first->tid);
	else
		first->later_of_thread->earlier_of_thread = NULL;
	complete(self, first, (struct chain){ 0 }, END_DEFERRED_MISSING);
}

// Passes on all that need wait no longer at this time.
static void release(struct deferred_filter *self, uint64_t now)
{
	for (struct held *held; (held = self->first);) {
		if (held->waits && now - MIN(now, held->time) <= MAX_WAIT_NS &&
		    self->held_bytes <= MAX_HELD_BYTES)
			return;
		if (held->waits)
			give_up_first(self);
		filter_pass_buffer(&self->filter, &held->record, held->time);
		self->first = held->next;
		self->held_bytes -= sizeof(*held) + held->record.size;
		buffer_deinit(&held->record);
		free(held);
	}
}

static struct held *hold(struct deferred_filter *self, const struct record *record, uint64_t time)
{
	struct held *held = xcalloc(1, sizeof(*held));
	held->time = time;
	buffer_append(&held->record, record->bytes, record->size);
	*(self->first ? &self->last->next : &self->first) = held;
	self->last = held;
	self->held_bytes += sizeof(*held) + record->size;
	return held;
}

static bool hold_if_deferred(struct deferred_filter *self, const struct record *record, uint64_t time)
{
	struct sample sample;
	struct error unused;
	if (!sample_parse(self->recording, record, &sample, &unused) ||
	    find_marker(sample.chain) == sample.chain.depth)
		return false;
	uint64_t cookie = chain_at(sample.chain, sample.chain.depth - 1);
	const struct held *newest = table_pointer(&self->newest_waiting, sample.tid);
	if (newest && newest->cookie != cookie)
		give_up(self, sample.tid);

	struct held *held = hold(self, record, time);
	struct table_entry *entry = table_put(&self->newest_waiting, sample.tid);
	held->waits = true;
	held->tid = sample.tid;
	held->cookie = cookie;
	held->earlier_of_thread = entry->pointer;
	if (held->earlier_of_thread)
		held->earlier_of_thread->later_of_thread = held;
	entry->pointer = held;
	const struct delivered *latest = &self->latest[sample.tid % RECENT_THREADS];
	if (latest->tid == sample.tid && latest->cookie == cookie && latest->entries.size)
		end_wait(self, sample.tid,
			 (struct chain){ latest->entries.bytes, latest->entries.size / sizeof(uint64_t) },
			 END_KERNEL_WALKED);
	return true;
}

// Any other record of the thread ends the use of its latest chain.
static void note_latest(struct deferred_filter *self, const struct sideband *sideband)
{
	struct delivered *latest = &self->latest[sideband->tid % RECENT_THREADS];
	if (sideband->type == RECORD_CALLCHAIN_DEFERRED) {
		latest->tid = sideband->tid;
		latest->cookie = sideband->deferred.cookie;
		latest->entries.size = 0;
		buffer_append(&latest->entries, sideband->deferred.entries,
			      sideband->deferred.depth * sizeof(uint64_t));
	} else if (latest->tid == sideband->tid) {
		latest->entries.size = 0;
	}
}

static void apply_sideband(struct deferred_filter *self, const struct record *record)
{
	struct sideband sideband;
	struct error unused;
	if (!sideband_parse(self->recording, record, &sideband, &unused))
		return;
	note_latest(self, &sideband);
	const struct held *newest = table_pointer(&self->newest_waiting, sideband.tid);
	if (!newest)
		return;
	if (sideband.type == RECORD_CALLCHAIN_DEFERRED && sideband.deferred.cookie == newest->cookie) {
		const struct chain user = { sideband.deferred.entries, sideband.deferred.depth };
		end_wait(self, sideband.tid, user, user.depth ? END_KERNEL_WALKED : END_DEFERRED_MISSING);
	} else if (sideband.type == PERF_RECORD_COMM && sideband.comm.is_exec) {
		// The chain that will come is the entry point of the new image, which called none of this.
		end_wait(self, sideband.tid, (struct chain){ 0 }, END_NO_USER_STACK);
	} else if (sideband.type != PERF_RECORD_COMM) {
		give_up(self,
			sideband.tid); // It has exited, or has been back in user mode under another cookie.
	}
}

static void deferred_write(struct filter *filter, const struct record *record, uint64_t time)
{
	struct deferred_filter *self = (struct deferred_filter *)filter;
	uint32_t type = record->type;
	release(self, time);
	if (type == RECORD_CALLCHAIN_DEFERRED || type == PERF_RECORD_EXIT || type == PERF_RECORD_COMM)
		apply_sideband(self, record);
	if (type != RECORD_CALLCHAIN_DEFERRED &&
	    !(type == PERF_RECORD_SAMPLE && hold_if_deferred(self, record, time))) {
		if (self->first)
			hold(self, record, time);
		else
			filter_pass(filter, record, time);
	}
	release(self, time);
}

static void deferred_finish(struct filter *filter)
{
	struct deferred_filter *self = (struct deferred_filter *)filter;
	for (const struct held *held = self->first; held; held = held->next)
		if (held->waits)
			give_up(self, held->tid);
	release(self, 0);
	table_deinit(&self->newest_waiting);
	for (size_t i = 0; i < RECENT_THREADS; i++)
		buffer_deinit(&self->latest[i].entries);
	buffer_deinit(&self->chain);
	free(self);
}

struct filter *deferred_filter_create(const struct recording *recording, struct filter *next)
{
	struct deferred_filter *self = xcalloc(1, sizeof(*self));
	*self = (struct deferred_filter){ { deferred_write, deferred_finish, next }, recording };
	return &self->filter;
}
