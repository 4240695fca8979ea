// Runs the BPF program's walk of Python frames on a thread that is asleep.
#include "capture/bpf/kernel/python_frames.h"
#include "capture/bpf/python/python.h"

// A thread is read only once, so all its code is described.
static __always_inline bool code_is_known(const struct copy_writer *writer, __u64 identity)
{
	(void)writer, (void)identity;
	return false;
}

static __always_inline void code_make_known(const struct copy_writer *writer, __u64 identity)
{
	(void)writer, (void)identity;
}

enum frames_end python_copy_sleeper(struct copy_writer *writer, const void *process,
				    const struct sleeping_thread *thread, uint64_t seed)
{
	struct python_walk walk = { *(const struct python_process *)process,
				    seed,
				    thread->clues.thread_pointer,
				    thread->clues.sp,
				    thread->clues.start_stack,
				    thread->native_id };
	__u64 no_state = 0;
	return walk_python_frames(writer, &walk, &no_state);
}
