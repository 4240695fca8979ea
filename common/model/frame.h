// A stack is a list of frames of any length, with the reason why it ends where it does.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

// What kind of code a frame is in, which decides where its name comes from. The numbers are stored in
// streams.
enum frame_kind {
	FRAME_NATIVE, // User code. It counts as native until its mapping shows that it was generated.
	FRAME_JIT,
	FRAME_INTERPRETED,
	FRAME_KERNEL,
	FRAME_HYPERVISOR,
	FRAME_GUEST_KERNEL,
	FRAME_GUEST_USER,
	FRAME_UNKNOWN,
};

static inline bool frame_kind_is_user(enum frame_kind kind)
{
	return kind < FRAME_KERNEL;
}

struct frame {
	uint64_t address; // For a caller it lies inside the call, so that it has the call's line.
	enum frame_kind kind;
	uint32_t is_return_address; // The recording held the return address, which is `address` plus one.
};

// The numbers are stored in streams.
enum stack_end {
	END_ROOT = 0,
	END_NO_USER_STACK = 1,
	END_KERNEL_WALKED = 2,
	END_DUMP_EXHAUSTED = 3, // This and those below mean that the stack is incomplete.
	END_NO_UNWIND_INFO = 4,
	END_NO_MODULE = 5,
	END_BAD_FRAME = 6,
	END_DEPTH_LIMIT = 7,
	END_SHED = 8,
	END_DEFERRED_MISSING = 9,
	END_WORKER_FAILED = 10,
	STACK_END_COUNT
};

static inline bool stack_end_is_incomplete(enum stack_end end)
{
	return end >= END_DUMP_EXHAUSTED;
}

static inline const char *stack_end_name(enum stack_end end)
{
	static const char *const names[STACK_END_COUNT] = {
		"root",           "no_user_stack",    "kernel_walked", "dump_exhausted",
		"no_unwind_info", "no_module",        "bad_frame",     "depth_limit",
		"shed",           "deferred_missing", "worker_failed",
	};
	return names[end];
}

// Symbolizing replaces the frames with the number of a node, through which their names are found.
struct stack {
	struct frame *frames; // The innermost first.
	uint32_t depth;
	uint32_t node; // The innermost frame's, in common/profile/tables.h; 0 for none.
	enum stack_end end;
	bool is_guessed; // A frame was found by heuristic.
	bool is_unwound; // The user frames come from our unwinders or from LBR, not from the kernel's walk.
};

// The depth of the innermost frame in user code, or that of the stack if it has none.
static inline uint32_t stack_first_user_frame(const struct stack *stack)
{
	uint32_t depth = 0;
	while (depth < stack->depth && !frame_kind_is_user(stack->frames[depth].kind))
		depth++;
	return depth;
}
