// Lets capture run the BPF program's own code for stacks and interpreted frames on a thread that is asleep,
// and so never runs the program. These stand in for what capture/bpf/kernel/ring.h and the kernel give that
// code. Reading another process's memory takes the right to trace it, but the process notices nothing.
#pragma once

#include <stdbool.h>

#include "capture/bpf/layout.h"
#include "common/base/buffer.h"

#define SUBPROGRAM static
#define NOT_UNROLLED

#define bpf_loop(count, step, context, flags)                                        \
	for (__u32 turn = 0; turn < (count) && step(turn, context) == GO_ON; turn++) \
	continue

// Empties the pieces, and makes the thread's memory the one that is read from now on.
struct copy_writer outside_begin(uint32_t tid, struct buffer *pieces);

// What cannot be read becomes zeros.
bool read_user(void *out, __u32 size, __u64 address);
__u64 user_word(__u64 address);

bool append_piece(struct copy_writer *writer, const struct piece *piece, __u64 address);

static inline bool is_x86(void)
{
#ifdef __aarch64__
	return false;
#else
	return true;
#endif
}

static inline __u64 at_most(__u64 value, __u64 most)
{
	return MIN(value, most);
}

static inline __u64 opaque(__u64 value)
{
	return value;
}
