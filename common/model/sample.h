// A sample as every stage sees it, whichever stream it came from. It owns nothing: its pointers lead into the
// record that it was decoded from, or into the decoder's arena (common/perf/item.h).
#pragma once

#include "common/model/event.h"
#include "common/model/frame.h"

struct bytes {
	const uint8_t *start; // May be unaligned.
	size_t size;
};

// A piece of the thread's stack memory, as it was when the sample was taken.
struct stack_range {
	uint64_t address; // 0 for the range that starts at the stack pointer.
	const uint8_t *bytes;
	size_t size;
};

// What unwinding starts from, and uses up.
struct user_state {
	struct bytes registers; // A u64 for each bit of attr.sample_regs_user, or none for a kernel thread.
	bool is_32_bit;
	uint32_t range_count;       // 0 if no copy was tried. One that failed leaves an empty range.
	struct stack_range *ranges; // The one at the stack pointer first, then the others by rising address.
	struct bytes interpreted;   // Frames and anchors, as in PART_INTERPRETED (common/perf/stack_part.h).
};

// The reading of one member of the sample's group.
struct counter {
	uint64_t id; // 0 without PERF_FORMAT_ID.
	uint64_t value;
	// Filled in by common/profile, which has seen the earlier readings.
	const struct event *event; // NULL if the sample does not tell.
	uint64_t total;            // The running total of this event's counters on this CPU.
	uint64_t delta;            // Since the group's previous sample there.
};

// How a span of time off the CPU divides, and who ended it.
struct wait {
	uint64_t blocked_ns;  // From switch-out to wake-up; the whole time if no wake-up was seen.
	uint64_t runnable_ns; // From wake-up, or from being preempted, to switch-in.
	uint32_t waker_pid;   // UINT32_MAX if unknown; 0 is the idle task.
	uint32_t waker_tid;
	char waker_name[16]; // NUL-terminated.
	struct stack waker_stack;
	bool is_by_interrupt; // Set when frames are hidden, since the stack may then no longer show it.
	bool began_earlier, goes_on; // It has been cut there, and the sample holds only a part of it.
};

// The parts of the record that no stage looks into, kept so that it can be written again.
struct opaque_fields {
	uint64_t id, stream_id;
	uint16_t misc;
	struct bytes read_block, branches, late_fields;
};

// A field that the event does not sample is zero, unless it says otherwise.
struct sample {
	const struct event *event;
	uint64_t time, ip, address;
	uint64_t period;         // The attr's fixed period if not sampled, else 1.
	uint32_t pid, tid, cpu;  // UINT32_MAX if not sampled.
	enum frame_kind ip_kind; // What the thread was running.
	struct stack stack;
	uint64_t deferred_cookie; // Unless 0, the user frames come later, in a record with this cookie.
	struct user_state user;
	struct bytes payload;  // A tracepoint's fields.
	uint64_t field_weight; // For WEIGHT_FIELD. The selector (common/profile/selector.h) fills it in.
	size_t counter_count;
	struct counter *counters; // The leader first.
	struct wait *wait;        // NULL unless the sample stands for one.
	// Filled in by the stages that follow threads, and untrusted. The process's is that of its main
	// thread.
	const char *thread_name, *process_name;
	struct opaque_fields opaque;
};

static inline uint64_t sample_weight(const struct sample *sample, enum weight weight)
{
	if (weight == WEIGHT_FIELD && event_has_fields(sample->event))
		return sample->field_weight;
	return event_is_weighted_by_period(sample->event, weight) ? sample->period : 1;
}

static inline uint32_t sample_highest_node(const struct sample *sample)
{
	return MAX(sample->stack.node, sample->wait ? sample->wait->waker_stack.node : 0);
}

// When the span that the sample covers began. For most events that is the sample's own time.
static inline uint64_t sample_start(const struct sample *sample)
{
	return sample->time - (event_spans_time(sample->event) ? MIN(sample->period, sample->time) : 0);
}

// When the thread of a wait became runnable.
static inline uint64_t sample_woken(const struct sample *sample)
{
	return sample->time - MIN(sample->time, sample->wait->runnable_ns);
}

// Makes a wait stand for the time between `from` and `until`, of a thread that became runnable at `woken`.
static inline void sample_set_wait(struct sample *sample, uint64_t from, uint64_t woken, uint64_t until)
{
	until = MAX(until, from);
	woken = MIN(MAX(woken, from), until);
	sample->period = until - from;
	sample->wait->blocked_ns = woken - from;
	sample->wait->runnable_ns = until - woken;
}

// Leaves of a wait only what lies between `from` and `until`, which lie within it. The sample's time stays.
static inline void sample_cut_wait(struct sample *sample, uint64_t from, uint64_t until)
{
	sample->wait->began_earlier |= from > sample_start(sample);
	sample->wait->goes_on |= until < sample->time;
	sample_set_wait(sample, from, sample_woken(sample), until);
}

static inline bool sample_is_part_of_wait(const struct sample *sample)
{
	return sample->wait && (sample->wait->began_earlier || sample->wait->goes_on);
}
