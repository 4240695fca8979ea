#include "unwind/head/interpreted_frames.h"

#include "common/model/interpreted.h"

// The two lists, and how far each has been used.
struct frame_merge {
	struct chain native, stack_pointers, interpreted;
	size_t native_done, interpreted_done;
	struct frame *out;
};

// A frame holds the addresses from its stack pointer to that of its caller. The bound on its size is for the
// outermost frame of a walk that ended early, and for a signal trampoline, whose caller is on another stack.
static size_t frame_holding(const struct frame_merge *merge, uint64_t anchor)
{
	enum { LARGEST_INTERPRETER_FRAME_BYTES = 64 * 1024 };
	const struct chain sps = merge->stack_pointers;
	for (size_t i = merge->native_done; i < sps.depth; i++) {
		bool is_below_caller = i + 1 == sps.depth || anchor < chain_at(sps, i + 1);
		if (is_below_caller && anchor - chain_at(sps, i) < LARGEST_INTERPRETER_FRAME_BYTES)
			return i;
	}
	return merge->native.depth;
}

static void take_native_until(struct frame_merge *merge, size_t end)
{
	for (; merge->native_done < end; merge->native_done++)
		*merge->out++ = (struct frame){ chain_at(merge->native, merge->native_done), FRAME_NATIVE };
}

static void take_run(struct frame_merge *merge)
{
	const struct chain entries = merge->interpreted;
	size_t end = merge->interpreted_done;
	while (end < entries.depth && is_interpreted_frame(chain_at(entries, end)))
		end++;
	take_native_until(merge, end < entries.depth ? frame_holding(merge, chain_at(entries, end))
						     : merge->native.depth);
	for (size_t i = merge->interpreted_done; i < end; i++)
		*merge->out++ = (struct frame){ chain_at(entries, i), FRAME_INTERPRETED };
	merge->interpreted_done = end + 1;
}

size_t merge_interpreted_frames(struct chain native, struct chain stack_pointers, struct bytes interpreted,
				struct frame *out)
{
	struct frame_merge merge = {
		native, stack_pointers, { interpreted.start, interpreted.size / sizeof(uint64_t) }, .out = out
	};
	while (merge.interpreted_done < merge.interpreted.depth)
		take_run(&merge);
	take_native_until(&merge, native.depth);
	return (size_t)(merge.out - out);
}
