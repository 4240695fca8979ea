// Finds where a thread's stack ends, and copies it. Capture compiles this too: see capture/bpf/outside.h.
#pragma once

#ifdef __bpf__
#include "capture/bpf/kernel/ring.h"
#else
#include "capture/bpf/outside.h"
#endif

enum {
	USUAL_STACK_BYTES = 8 * 1024 * 1024,
	MOST_PAGES = USUAL_STACK_BYTES / PAGE_BYTES + 1,
	ENTRY_BYTES = 64, // A program's entry routine reads this much above the first stack pointer.
};

struct stack_copy_loop {
	struct copy_writer *writer;
	__u64 sp, end;
	bool skips_holes;
};

static long copy_page(__u32 index, const struct stack_copy_loop *loop)
{
	__u64 page = (loop->sp & -(__u64)PAGE_BYTES) + (__u64)index * PAGE_BYTES;
	__u64 from = index ? page : loop->sp;
	__u64 to = loop->end < page + PAGE_BYTES ? loop->end : page + PAGE_BYTES;
	struct piece piece = { .value = from, .size = to - from, .kind = PIECE_STACK };
	if (append_piece(loop->writer, &piece, from))
		return GO_ON;
	return loop->skips_holes && !loop->writer->is_full ? GO_ON : STOP;
}

// The start of `g` in Go's runtime, which is the same in every release since 1.18.
struct goroutine {
	__u64 low, high; // The bounds of its stack.
	__u64 guard, unused[3];
	__u64 thread;   // The `m` that runs it.
	__u64 saved_sp; // Where it left its stack.
};

// Most of what is not an address is told apart without the cost of a fault.
static __always_inline bool read_go_record(void *out, __u32 size, __u64 address)
{
	enum { LEAST_ADDRESS = 1 << 22 };
	return address >= LEAST_ADDRESS && address % 8 == 0 && read_user(out, size, address);
}

static __always_inline bool is_goroutine_stack(__u64 low, __u64 high)
{
	enum { LEAST_BYTES = 2048, MOST_BYTES = 1 << 30 };
	__u64 size = high - low;
	return size >= LEAST_BYTES && size <= MOST_BYTES && !(size & (size - 1)) && low % LEAST_BYTES == 0;
}

// Go keeps the running goroutine in a register. Returns 0 if the register holds anything else.
static __always_inline __u64 goroutine_end(__u64 goroutine, __u64 sp)
{
	__u64 bounds[2];
	return read_go_record(bounds, sizeof(bounds), goroutine) &&
			       is_goroutine_stack(bounds[0], bounds[1]) &&
			       sp - bounds[0] <= bounds[1] - bounds[0]
		       ? bounds[1]
		       : 0;
}

// Returns 0 for a stack that is no thread's or goroutine's own, such as a fiber's.
static __always_inline __u64 end_of_stack(const struct stack_clues *clues)
{
	__u64 sp = clues->sp,
	      reach = clues->most_bytes > USUAL_STACK_BYTES ? clues->most_bytes : USUAL_STACK_BYTES;
	__u64 end = clues->start_stack + ENTRY_BYTES;
	if (end - sp <= reach)
		return end;
	// This comes before the thread pointer, which Go may keep in its heap, just above another stack.
	end = goroutine_end(clues->goroutine, sp);
	if (end)
		return end;
	end = clues->thread_pointer;
	return end - sp <= reach ? end : 0;
}

// A page that is not resident is left out, as in a large array that was never touched. Only with the end in
// reach does the copy go on above it. Otherwise it may well be the guard between two fibers' stacks.
static __always_inline void copy_until(struct copy_writer *writer, __u64 sp, __u64 end, __u64 most_bytes)
{
	struct stack_copy_loop loop = { writer, sp, end, end && end - sp <= most_bytes };
	if (!loop.skips_holes)
		loop.end = sp + most_bytes;
	// The bound also keeps the compiler from leaving junk in the upper half of the count, which the
	// kernel reads.
	__u64 pages = (loop.end - (sp & -(__u64)PAGE_BYTES) + PAGE_BYTES - 1) / PAGE_BYTES;
	bpf_loop(at_most(pages, MOST_PAGES), copy_page, &loop, 0);
}

// Go runs C, the vDSO and parts of its runtime on the thread's system stack, while the callers stay on the
// stack of the thread's current goroutine. C may have reused Go's register, but x86-64 also keeps its value
// just below the thread pointer.
static __always_inline void copy_waiting_goroutine(struct copy_writer *writer,
						   const struct stack_clues *clues)
{
	// Go 1.25 moved `curg` in `m` down by a word. A guard just below 2^64 asks the goroutine to yield.
	enum { CURRENT_AT = 184, MOST_GUARD_BYTES = 64 * 1024 };
	struct goroutine g;
	__u64 running = is_x86() && clues->thread_pointer ? user_word(clues->thread_pointer - 8) : 0,
	      current[2];
	if (!read_go_record(&g, sizeof(g), running) || g.low >= g.high ||
	    (g.guard - g.low > MOST_GUARD_BYTES && -g.guard > MOST_GUARD_BYTES))
		return;
	const __u64 thread = g.thread;
	if (!thread || !read_go_record(current, sizeof(current), thread + CURRENT_AT))
		return;
	__u64 waiting = current[1] ?: current[0];
	if (!read_go_record(&g, sizeof(g), waiting) || g.thread != thread ||
	    !is_goroutine_stack(g.low, g.high) || clues->sp - g.low <= g.high - g.low)
		return;
	// To call the vDSO, a goroutine changes stacks without saving anything here.
	__u64 from = waiting == running ? g.low : g.saved_sp;
	if (from - g.low < g.high - g.low)
		copy_until(writer, from, g.high, clues->most_bytes);
}

struct signal_search {
	__u64 base, size; // Of the alternate stack.
	__u64 found;      // The address of the ucontext's uc_stack, or 0.
};

enum { SIGNAL_FRAME_ALIGNMENT = 16, MOST_SIGNAL_FRAME_BYTES = 20 * 1024 };

static long try_signal_frame(__u32 index, struct signal_search *search)
{
	__u64 top = (search->base + search->size) & -(__u64)SIGNAL_FRAME_ALIGNMENT;
	__u64 address = top - ((__u64)index + 2) * SIGNAL_FRAME_ALIGNMENT;
	__u64 words[3]; // A stack_t: the base, flags and the size.
	if (!read_user(words, sizeof(words), address) || words[0] != search->base || words[2] != search->size)
		return GO_ON;
	search->found = address;
	return STOP;
}

// The kernel saves the interrupted registers near the top of an alternate signal stack, below vector
// registers whose size varies. It saves that stack's own bounds with them, which is how they are found.
static __always_inline bool find_interrupted(struct stack_clues *clues)
{
	// From uc_stack to the saved stack pointer, and to Go's register.
	enum { X86_SP = 144, X86_R14 = 72, ARM64_SP = 416, ARM64_X28 = 392 };
	struct signal_search search = { clues->signal_stack, clues->signal_stack_bytes };
	__u64 used = at_most(search.base + search.size - clues->sp, MOST_SIGNAL_FRAME_BYTES);
	bpf_loop(used / SIGNAL_FRAME_ALIGNMENT, try_signal_frame, &search, 0);
	if (!search.found)
		return false;
	clues->sp = user_word(search.found + (is_x86() ? X86_SP : ARM64_SP));
	clues->goroutine = user_word(search.found + (is_x86() ? X86_R14 : ARM64_X28));
	return true;
}

// It may change the clues.
SUBPROGRAM int copy_stack(struct copy_writer *writer, struct stack_clues *clues)
{
	if (!writer || !clues)
		return 0;
	if (clues->sp - clues->signal_stack < clues->signal_stack_bytes) {
		copy_until(writer, clues->sp, clues->signal_stack + clues->signal_stack_bytes,
			   clues->most_bytes);
		if (writer->is_full || !find_interrupted(clues))
			return 0;
	}
	__u64 end = end_of_stack(clues);
	copy_until(writer, clues->sp, end, end ? clues->most_bytes : clues->most_fiber_bytes);
	if (!writer->is_full)
		copy_waiting_goroutine(writer, clues);
	return 0;
}
