// A deferred sample holds a cookie in place of its user frames, which come in a record of their own when
// the thread returns to user mode. Until then the sample waits here, and so that order holds, so does
// everything after it. The wait is bounded in record time and in bytes, never in wall time.
#include "common/base/units.h"
#include "common/perf/held_items.h"
#include "unwind/filters/filter.h"

#define MAX_WAIT_NS (2 * NS_PER_SECOND)
#define MAX_HELD_BYTES (32 * MIB)
enum { RECENT_THREADS = 1024 };

// A thread's latest chain. The kernel can take one more sample under a cookie while it writes that chain.
struct delivered_chain {
	uint32_t tid;
	uint64_t cookie;
	struct buffer entries;
};

// The samples of one thread that wait, which all have the same cookie.
struct waiting_samples {
	uint64_t cookie;
	ARRAY(struct held_item *) samples;
};

struct deferred_filter {
	struct filter filter;
	const struct recording *recording;
	struct held_items held;
	struct table waiting; // By tid.
	struct delivered_chain latest[RECENT_THREADS];
};

static void end_wait(struct deferred_filter *self, uint32_t tid, struct chain user, enum stack_end end)
{
	SCOPED_FREE struct waiting_samples *waiting = table_pointer(&self->waiting, tid);
	if (!waiting)
		return;
	ARRAY_EACH (held, &waiting->samples) {
		if (!*held)
			continue;
		struct sample *sample = &(*held)->item.sample;
		chain_decode(user, FRAME_NATIVE, CHAINS_RETURN_ADDRESSES, &(*held)->arena, &sample->stack);
		sample->stack.end = user.depth >= DEFERRED_CHAIN_LIMIT ? END_DEPTH_LIMIT : end;
		sample->deferred_cookie = 0;
	}
	ARRAY_DEINIT(&waiting->samples);
	table_remove(&self->waiting, tid);
}

static void give_up(struct deferred_filter *self, uint32_t tid)
{
	end_wait(self, tid, (struct chain){ 0 }, END_DEFERRED_MISSING);
}

// Later samples of the same stay in the kernel may still get their frames in time.
static void give_up_one(struct deferred_filter *self, struct held_item *held)
{
	struct sample *sample = &held->item.sample;
	struct waiting_samples *waiting = table_pointer(&self->waiting, sample->tid);
	if (held->tag + 1 == waiting->samples.count) {
		give_up(self, sample->tid);
		return;
	}
	waiting->samples.items[held->tag] = NULL;
	sample->stack.end = END_DEFERRED_MISSING;
	sample->deferred_cookie = 0;
}

static bool is_deferred(const struct item *item)
{
	return item->kind == ITEM_SAMPLE && item->sample.deferred_cookie;
}

// Passes on all that need wait no longer at this time.
static void release(struct deferred_filter *self, uint64_t now, size_t max_bytes)
{
	for (struct held_item *held; (held = self->held.oldest); held_items_drop_oldest(&self->held)) {
		if (is_deferred(&held->item)) {
			if (now - MIN(now, held->item.time) <= MAX_WAIT_NS && self->held.bytes <= max_bytes)
				return;
			give_up_one(self, held);
		}
		filter_pass(&self->filter, &held->item);
	}
}

static void begin_wait(struct deferred_filter *self, const struct item *item)
{
	uint32_t tid = item->sample.tid;
	uint64_t cookie = item->sample.deferred_cookie;
	struct waiting_samples *waiting = table_pointer(&self->waiting, tid);
	if (!waiting || waiting->cookie != cookie) {
		give_up(self, tid);
		waiting = table_put(&self->waiting, tid)->pointer = NEW(struct waiting_samples, cookie);
	}
	struct held_item *held = held_items_push(&self->held, self->recording, item);
	held->tag = waiting->samples.count;
	ARRAY_PUSH(&waiting->samples, held);
	const struct delivered_chain *latest = &self->latest[tid % RECENT_THREADS];
	if (latest->tid == tid && latest->cookie == cookie && latest->entries.size)
		end_wait(self, tid,
			 (struct chain){ latest->entries.bytes, latest->entries.size / sizeof(uint64_t) },
			 END_KERNEL_WALKED);
}

// Any other record of the thread ends the use of its latest chain.
static void note_latest(struct deferred_filter *self, const struct sideband *sideband)
{
	struct delivered_chain *latest = &self->latest[sideband->tid % RECENT_THREADS];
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

static void apply_sideband(struct deferred_filter *self, const struct sideband *sideband)
{
	note_latest(self, sideband);
	const struct waiting_samples *waiting = table_pointer(&self->waiting, sideband->tid);
	if (!waiting)
		return;
	if (sideband->type == RECORD_CALLCHAIN_DEFERRED && sideband->deferred.cookie == waiting->cookie) {
		const struct chain user = { sideband->deferred.entries, sideband->deferred.depth };
		end_wait(self, sideband->tid, user, user.depth ? END_KERNEL_WALKED : END_DEFERRED_MISSING);
	} else if (sideband->type == PERF_RECORD_COMM && sideband->comm.is_exec) {
		// The chain that will come is the entry point of the new image, which called none of this.
		end_wait(self, sideband->tid, (struct chain){ 0 }, END_NO_USER_STACK);
	} else if (sideband->type != PERF_RECORD_COMM) {
		// The thread has exited, or has been back in user mode under another cookie.
		give_up(self, sideband->tid);
	}
}

static void deferred_write(struct filter *filter, struct item *item)
{
	struct deferred_filter *self = (struct deferred_filter *)filter;
	bool is_chain = item_is_sideband(item, RECORD_CALLCHAIN_DEFERRED);
	release(self, item->time, MAX_HELD_BYTES);
	if (is_chain || item_is_sideband(item, PERF_RECORD_EXIT) || item_is_sideband(item, PERF_RECORD_COMM))
		apply_sideband(self, &item->sideband);
	if (is_deferred(item))
		begin_wait(self, item);
	else if (!is_chain && self->held.oldest)
		held_items_push(&self->held, self->recording, item);
	else if (!is_chain)
		filter_pass(filter, item);
	release(self, item->time, MAX_HELD_BYTES);
}

static void deferred_finish(struct filter *filter)
{
	struct deferred_filter *self = (struct deferred_filter *)filter;
	release(self, 0, 0);
	table_deinit(&self->waiting);
	for (size_t i = 0; i < RECENT_THREADS; i++)
		buffer_deinit(&self->latest[i].entries);
	free(self);
}

struct filter *deferred_filter_create(const struct recording *recording, struct filter *next)
{
	return &NEW(struct deferred_filter, { deferred_write, deferred_finish, next }, recording)->filter;
}
