// Numbers the threads that samples came from. A thread that is renamed, or execs, counts as another.
#pragma once

#include "common/profile/profile.h"

// The names are untrusted bytes, and last as long as the set.
struct sampled_thread {
	uint32_t pid, tid; // UINT32_MAX if unknown.
	const char *name;
	const char *process_name;
};

// All zeros is an empty set.
struct thread_set {
	ARRAY(struct sampled_thread) threads; // By number.
	struct intern names, keys;            // Private.
};

void thread_set_deinit(struct thread_set *set);

// Returns the thread's number. The names are copied.
uint32_t thread_set_add(struct thread_set *set, struct sampled_thread thread);

static inline struct sampled_thread thread_of_sample(const struct sample *sample)
{
	return (struct sampled_thread){ sample->pid, sample->tid, sample->thread_name, sample->process_name };
}
