// Copies the stack and interpreted frames of a thread that is asleep, with or without the BPF program.
#pragma once

#include "capture/bpf/stack_copier.h"

// The copy lasts until the copier makes another. It is worthless if the thread has run meanwhile, which the
// caller must find out.
struct stack_copy *copy_sleeper(struct stack_copier *copier, const struct sleeping_thread *thread,
				const struct image_key *image);
