// The BPF program that copies a thread's stack when one of our events takes a sample. Every entry point
// returns 1, which lets the kernel go on to write the sample, and lets other tools see a tracepoint's hit.
#include "capture/bpf/kernel/python.h"
#include "capture/bpf/kernel/sleepers.h"
#include "capture/bpf/kernel/stack.h"

// The kernel lets only a program with a GPL-compatible licence read memory.
char licence[] SEC("license") = "Dual MIT/GPL";

enum { MOST_EVENTS_OF_A_TASK = 16384 };

// From the address of one of perf's rings to the index of its copy ring.
struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__type(key, __u64);
	__type(value, __u32);
} ring_indexes SEC(".maps");

// Capture runs this once for each ring, with the descriptor of perf's ring and the index of the copy ring.
// Returns 1 for success.
SEC("raw_tp") int unspool_connect(struct bpf_raw_tracepoint_args *context)
{
	struct task_struct *task = (void *)bpf_get_current_task();
	__u32 index = context->args[1];
	struct file *file;
	bpf_probe_read_kernel(&file, sizeof(file), BPF_CORE_READ(task, files, fdt, fd) + context->args[0]);
	struct perf_event *event = BPF_CORE_READ(file, private_data);
	struct perf_buffer *buffer = BPF_CORE_READ(event, rb);
	struct copy_ring *ring = bpf_map_lookup_elem(&rings, &index);
	if (!ring || !buffer || bpf_map_update_elem(&ring_indexes, &buffer, &index, BPF_ANY))
		return 0;
	ring->capture_task = (__u64)task;
	ring->capture_level = BPF_CORE_READ(task, thread_pid, level);
	ring->sample_head = (__u64)&buffer->head;
	return 1;
}

static __always_inline void publish(struct copy_ring *ring, __u64 head)
{
	ring->last_header = ring->head;
	__sync_lock_test_and_set(&ring->head, head); // An exchange orders the copy's bytes before the head.
	__u64 nothing = 0;
	if (head / ring->wake_bytes != ring->last_header / ring->wake_bytes)
		bpf_ringbuf_output(&doorbell, &nothing, sizeof(nothing), BPF_RB_FORCE_WAKEUP);
}

// A copy may take half of the room that is left. So as the ring fills, stacks lose their outer parts, then
// all their bytes, while the samples in perf's ring are untouched.
static __always_inline bool make_copy(struct copy_writer *writer, struct copy_ring *ring,
				      struct pt_regs *regs)
{
	__u64 start = ring->head, room = ring->size - (start - *(volatile __u64 *)&ring->tail);
	if (room == ring->size)
		ring->origin = start;
	writer->origin = ring->origin;
	writer->position = piece_next(start, sizeof(struct copy_header));
	writer->limit = start + room / 2;
	struct copy_header *header = header_at(writer, start);
	if (!header || start + sizeof(struct piece) + sizeof(*header) > writer->limit)
		return false;
	struct task_struct *task = bpf_get_current_task_btf();
	*header = (struct copy_header){ .sp = BPF_CORE_READ(regs, sp),
					.ip = is_x86() ? BPF_CORE_READ(regs, ip) : BPF_CORE_READ(regs, pc),
					.tid = thread_id_at(task, ring->capture_level),
					.has_no_memory = !task->mm,
					.interpreter = INTERPRETER_PYTHON };
	bpf_probe_read_kernel(&header->sample_position, sizeof(__u64), (void *)ring->sample_head);
	if (task->mm) {
		header->frames_end = copy_python_frames(writer, ring->code_epoch, header->sp);
		struct stack_clues clues = stack_clues_of(task, regs);
		clues.most_bytes = ring->most_stack_bytes;
		clues.most_fiber_bytes = ring->most_fiber_bytes;
		copy_stack(writer, &clues);
	}
	header->is_shed = writer->is_full;
	header->end = writer->position;
	publish(ring, writer->position);
	return true;
}

// Tells capture that the next sample has no copy, so that it does not take the newest one for it.
static __always_inline void mark_gap(struct copy_writer *writer, const struct copy_ring *ring)
{
	writer->origin = ring->origin;
	struct copy_header *last = header_at(writer, ring->last_header);
	if (last)
		last->precedes_gap = true;
}

// A program on a uprobe can be preempted, and another thread can then find the ring busy.
static __always_inline void copy_into(struct copy_ring *ring, __u32 index, struct pt_regs *regs)
{
	struct copy_writer writer = { .first_block = ring->first_block,
				      .block_mask = ring->size / COPY_BLOCK_BYTES - 1,
				      .ring_index = index };
	if (__sync_lock_test_and_set(&ring->is_busy, 1)) {
		mark_gap(&writer, ring);
		return;
	}
	if (!make_copy(&writer, ring, regs))
		mark_gap(&writer, ring);
	*(volatile __u64 *)&ring->is_busy = 0;
}

static __always_inline struct pt_regs *saved_user_registers(void)
{
	return (struct pt_regs *)bpf_task_pt_regs(bpf_get_current_task_btf());
}

// An inherited event writes to the ring of the event that capture opened.
static __always_inline struct perf_event *original_of(struct perf_event *event)
{
	return BPF_CORE_READ(event, parent) ?: event;
}

SEC("perf_event") int unspool_sample(struct bpf_perf_event_data_kern *context)
{
	struct perf_event *event = original_of(BPF_CORE_READ(context, event));
	struct perf_buffer *buffer = BPF_CORE_READ(event, rb);
	const __u32 *index = bpf_map_lookup_elem(&ring_indexes, &buffer);
	struct copy_ring *ring = index ? bpf_map_lookup_elem(&rings, index) : NULL;
	if (!ring)
		return 1;
	struct pt_regs *regs = BPF_CORE_READ(context, regs);
	__s64 ip = is_x86() ? BPF_CORE_READ(regs, ip) : BPF_CORE_READ(regs, pc);
	copy_into(ring, *index, ip < 0 ? saved_user_registers() : regs);
	return 1;
}

struct event_search {
	struct list_head *list, *entry;
	__u64 capture_task;
	bool is_found;
};

static long try_event(__u32 index, struct event_search *search)
{
	(void)index;
	struct list_head *entry = search->entry;
	bpf_probe_read_kernel(&entry, sizeof(entry), &entry->next);
	search->entry = entry;
	if (!entry || entry == search->list)
		return STOP;
	struct perf_event *event =
		original_of((void *)entry - bpf_core_field_offset(((struct perf_event *)0)->event_entry));
	search->is_found = (__u64)BPF_CORE_READ(event, owner) == search->capture_task;
	return search->is_found ? STOP : GO_ON;
}

static __always_inline bool task_has_our_events(const struct copy_ring *ring)
{
	enum { SOFTWARE_CONTEXT = 1 };
	struct task_struct *task = (void *)bpf_get_current_task();
	struct task_struct___before_6_2 *old_task = (void *)task;
	struct perf_event_context *context =
		bpf_core_field_exists(task->perf_event_ctxp)
			? BPF_CORE_READ(task, perf_event_ctxp)
			: BPF_CORE_READ(old_task, perf_event_ctxp[SOFTWARE_CONTEXT]);
	if (!context)
		return false;
	struct event_search search = { &context->event_list, &context->event_list, ring->capture_task };
	bpf_loop(MOST_EVENTS_OF_A_TASK, try_event, &search, 0);
	return search.is_found;
}

// A program on a tracepoint belongs to no event, and runs for every task on the machine. Its cookie is the
// index of its source's ring for CPU 0.
static __always_inline void copy_at_hit(void *context)
{
	__u32 index = bpf_get_attach_cookie(context) + bpf_get_smp_processor_id();
	struct copy_ring *ring = bpf_map_lookup_elem(&rings, &index);
	if (ring && ring->sample_head && (ring->wants_all_tasks || task_has_our_events(ring)))
		copy_into(ring, index, saved_user_registers());
}

SEC("tracepoint") int unspool_trace(void *context)
{
	copy_at_hit(context);
	return 1;
}

// The tracepoints of kprobes and uprobes take a program of another type.
SEC("kprobe") int unspool_probe(void *context)
{
	copy_at_hit(context);
	return 1;
}
