// Tells capture what only the kernel knows of threads that are off the CPU: all their registers, and their
// kernel frames. It runs in capture's own read of an iterator, once for each task on the machine.
#pragma once

#include "capture/bpf/kernel/kernel.h"

// A bit for each thread id.
struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__type(key, __u32);
	__type(value, __u64);
} wanted_threads SEC(".maps");

// The record in the making, which is too large for the program's stack.
struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(max_entries, 1);
	__type(key, __u32);
	__type(value, struct sleeping_thread);
} sleeper SEC(".maps");

struct bpf_iter_meta {
	struct seq_file *seq;
};

struct bpf_iter__task {
	struct bpf_iter_meta *meta;
	struct task_struct *task; // NULL after the last.
};

// The field's width differs between kernels, and one for a single CPU may lack it.
static __always_inline bool is_on_cpu(struct task_struct *task)
{
	__u8 low_byte = 0;
	if (bpf_core_field_exists(task->on_cpu))
		bpf_core_read(&low_byte, sizeof(low_byte), &task->on_cpu);
	return low_byte;
}

SEC("iter/task") int unspool_asleep(struct bpf_iter__task *context)
{
	struct task_struct *task = context->task;
	if (!task)
		return 0;
	__u32 tid = thread_id_at(task, bpf_get_current_task_btf()->thread_pid->level), word = tid / 64,
	      first = 0;
	const __u64 *wanted = bpf_map_lookup_elem(&wanted_threads, &word);
	struct sleeping_thread *out = bpf_map_lookup_elem(&sleeper, &first);
	if (!wanted || !(*wanted >> tid % 64 & 1) || !out)
		return 0;
	out->switches = task->nvcsw + task->nivcsw;
	if (is_on_cpu(task))
		return 0;
	out->tid = tid;
	out->native_id = thread_id_at(task, task->thread_pid->level);
	struct pt_regs *regs = (struct pt_regs *)bpf_task_pt_regs(task);
	out->clues = stack_clues_of(task, regs);
	bpf_probe_read_kernel(out->registers, (is_x86() ? X86_SAVED_REGISTERS : ARM64_SAVED_REGISTERS) * 8,
			      regs);
	long bytes = bpf_get_task_stack(task, out->kernel_frames, sizeof(out->kernel_frames), 0);
	out->kernel_depth = bytes > 0 ? (__u64)bytes / 8 : 0;
	bpf_seq_write(context->meta->seq, out, sizeof(*out));
	return 0;
}
