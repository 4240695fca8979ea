// Lists the current thread's Python frames, if capture has said that its process runs CPython.
#pragma once

#include "capture/bpf/kernel/python_frames.h"

enum { MOST_PYTHON_PROCESSES = 8192, KNOWN_THREADS = 4096, KNOWN_CODES = 65536 };

struct {
	__uint(type, BPF_MAP_TYPE_LRU_HASH);
	__uint(max_entries, MOST_PYTHON_PROCESSES);
	__type(key, struct image_key);
	__type(value, struct python_process);
} pythons SEC(".maps");

// Two caches, in which a collision only costs time: the state that a thread last had, by its id, and the
// code that a ring has had described.
struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(max_entries, KNOWN_THREADS);
	__type(key, __u32);
	__type(value, __u64);
} known_threads SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(max_entries, KNOWN_CODES);
	__type(key, __u32);
	__type(value, __u64);
} known_codes SEC(".maps");

// A walk's state is too large for the program's stack, so each ring has one here.
struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__type(key, __u32);
	__type(value, struct python_walk);
} python_walks SEC(".maps");

static __always_inline __u64 *known_code_slot(__u64 key)
{
	__u32 slot = key % KNOWN_CODES;
	return bpf_map_lookup_elem(&known_codes, &slot);
}

static __always_inline bool code_is_known(const struct copy_writer *writer, __u64 identity)
{
	__u64 key = mix(identity, writer->ring_index), *known = known_code_slot(key);
	return known && *known == key;
}

static __always_inline void code_make_known(const struct copy_writer *writer, __u64 identity)
{
	__u64 key = mix(identity, writer->ring_index), *known = known_code_slot(key);
	if (known)
		*known = key;
}

// Returns an enum frames_end. A process that is no Python has no frames, and those are whole.
SUBPROGRAM int copy_python_frames(struct copy_writer *writer, __u64 code_epoch, __u64 sp)
{
	struct task_struct *task = bpf_get_current_task_btf();
	struct image_key key = { task->mm->start_code, task->mm->end_code, task->mm->start_stack };
	const struct python_process *process = bpf_map_lookup_elem(&pythons, &key);
	if (!process || !writer)
		return FRAMES_WHOLE;
	__u32 index = writer->ring_index, slot = (__u32)task->pid % KNOWN_THREADS;
	struct python_walk *walk = bpf_map_lookup_elem(&python_walks, &index);
	__u64 *last_state = bpf_map_lookup_elem(&known_threads, &slot);
	if (!walk || !last_state)
		return FRAMES_WHOLE;
	walk->process = *process;
	walk->seed =
		mix(mix(mix(code_epoch, task->tgid), task->group_leader->start_time), task->self_exec_id);
	walk->thread_pointer = thread_pointer(task);
	walk->sp = sp;
	walk->start_stack = key.start_stack;
	walk->native_id = thread_id_at(task, task->thread_pid->level);
	return walk_python_frames(writer, walk, last_state);
}
