// The fields that the program reads in the kernel's structs. libbpf finds each by name in the running
// kernel's BTF, so one object serves every kernel, on x86-64 and arm64.
#pragma once

#include <linux/bpf.h>
#include <stdbool.h>
#include <stddef.h>

#include <bpf/bpf_core_read.h>
#include <bpf/bpf_helpers.h>

#include "capture/bpf/layout.h"

// These two never change, and each struct that libbpf must look up adds to the time that loading takes.
struct list_head {
	struct list_head *next;
};

struct upid {
	int nr;
	void *ns;
};

#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)

struct pt_regs {
	__u64 sp;
	__u64 ip, r14;      // x86-64.
	__u64 pc, regs[31]; // arm64.
};

struct desc_struct {
	__u16 limit0;
};

struct thread_struct {
	__u64 fsbase;                    // x86-64.
	struct desc_struct tls_array[3]; // i386 tasks.
	struct {
		__u64 tp_value; // arm64.
	} uw;
};

struct mm_struct {
	__u64 start_code, end_code, start_stack;
};

struct perf_buffer {
	struct {
		char unused; // Only the address is wanted, but clang 19 crashes on that of an empty struct.
	} head;
};

struct perf_event {
	struct list_head event_entry;
	struct perf_event *parent;
	struct perf_buffer *rb;
	struct task_struct *owner;
};

struct perf_event_context {
	struct list_head event_list;
};

struct bpf_perf_event_data_kern {
	struct pt_regs *regs;
	struct perf_event *event;
};

struct file {
	void *private_data;
};

struct fdtable {
	struct file **fd;
};

struct files_struct {
	struct fdtable *fdt;
};

struct pid {
	unsigned level;
	struct upid numbers[1];
};

struct task_struct {
	int pid, tgid;
	int on_cpu;
	unsigned long nvcsw, nivcsw;
	struct mm_struct *mm;
	struct files_struct *files;
	struct task_struct *group_leader;
	struct pid *thread_pid;
	__u64 start_time, self_exec_id;
	__u64 sas_ss_sp, sas_ss_size;
	struct perf_event_context *perf_event_ctxp;
	struct thread_struct thread;
};

// Before Linux 6.2 a task has one context for hardware events, and one for the others.
struct task_struct___before_6_2 {
	struct perf_event_context *perf_event_ctxp[2];
};

#pragma clang attribute pop

// Such a function is verified once, not at each call, and the verifier has it check its pointers for NULL.
// The verifier knows nothing of its result. Being weak keeps the compiler from knowing more.
#define SUBPROGRAM __weak __noinline

#define NOT_UNROLLED _Pragma("nounroll")

static __always_inline bool is_x86(void)
{
	return bpf_core_field_exists(((struct pt_regs *)0)->r14);
}

// Fails for a page that is not resident.
static __always_inline bool read_user(void *out, __u32 size, __u64 address)
{
	return bpf_probe_read_user(out, size, (const void *)address) == 0;
}

// Returns 0 if it cannot be read.
static __always_inline __u64 user_word(__u64 address)
{
	__u64 word;
	read_user(&word, sizeof(word), address);
	return word;
}

// Returns the lesser, in such a way that the verifier knows the bound of the very register that is used.
static __always_inline __u64 at_most(__u64 value, __u64 most)
{
	asm volatile("if %0 <= %1 goto +1; %0 = %1" : "+r"(value) : "r"(most));
	return value;
}

// Keeps the compiler from turning a loop's constant bound into a countdown, whose end older verifiers miss.
static __always_inline __u64 opaque(__u64 value)
{
	asm volatile("" : "+r"(value));
	return value;
}

// An i386 task has it as the base of a segment, which the segment's descriptor holds in two pieces.
static __always_inline __u64 thread_pointer(struct task_struct *task)
{
	if (!is_x86())
		return task->thread.uw.tp_value;
	if (task->thread.fsbase)
		return task->thread.fsbase;
	__u64 descriptor;
	bpf_core_read(&descriptor, sizeof(descriptor), &task->thread.tls_array[0]);
	return (descriptor >> 16 & 0xffffff) | descriptor >> 56 << 24;
}

// The thread's id in the pid namespace at this depth, or 0 if its own is not so deep.
static __always_inline __u32 thread_id_at(struct task_struct *task, __u64 level)
{
	struct pid *pid = BPF_CORE_READ(task, thread_pid);
	__u32 id = 0;
	if (level <= BPF_CORE_READ(pid, level))
		bpf_probe_read_kernel(&id, sizeof(id), &pid->numbers[0] + level);
	return id;
}

static __always_inline struct stack_clues stack_clues_of(struct task_struct *task, struct pt_regs *regs)
{
	return (struct stack_clues){
		.sp = BPF_CORE_READ(regs, sp),
		.goroutine = is_x86() ? BPF_CORE_READ(regs, r14) : BPF_CORE_READ(regs, regs[28]),
		.thread_pointer = thread_pointer(task),
		.start_stack = task->mm->start_stack,
		.signal_stack = task->sas_ss_sp,
		.signal_stack_bytes = task->sas_ss_size,
	};
}
