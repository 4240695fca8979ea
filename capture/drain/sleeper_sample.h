// Makes, for a thread that is asleep, the sample that the kernel would have taken as it left the CPU.
#pragma once

#include "capture/drain/sample_filter.h"

// Fills in what /proc shows of the thread, for want of the BPF program: no kernel frames, and of the
// registers only the stack pointer and the instruction pointer. Returns false unless it is asleep.
bool sleeper_read_from_proc(uint32_t tid, struct sleeping_thread *out);

// Copies the thread's stack and writes the sample, with a period of 0 since it stands for no switch. Returns
// false, and writes none, if the thread is not wanted or has run since it was read.
bool sleeper_put_sample(struct sample_filter *filter, const struct sampler *sampler, uint32_t pid,
			struct sleeping_thread *thread);
