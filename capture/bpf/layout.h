// The memory that the BPF program shares with capture. Both compile this header.
//
// Beside each of perf's rings there is a copy ring. Just before the kernel writes a sample into the former,
// the program writes a copy into the latter: a header, then pieces. A ring of our own lets the program read
// the stack straight into place, see how much room is left, and leave perf's count of lost samples exact.
#pragma once

#include <linux/types.h>

enum {
	COPY_BLOCK_BYTES = 64 * 1024,
	PIECE_MAX_BYTES = 4096,
	NAME_MAX_BYTES = 1024, // Of an interpreted function or its file.
	MOST_INTERPRETED_FRAMES = 4000,
};

// bpf_loop goes on while its callback returns 0.
enum { GO_ON, STOP };

enum { PAGE_BYTES = 4096 }; // Larger pages are merely read in several steps.

enum piece_kind {
	PIECE_HEADER, // Holds a struct copy_header.
	PIECE_STACK,  // `value` is the address of its bytes.

	// Interpreted frames come innermost first, and before the stack.
	// `value` identifies the code, or is 0 if that is unreadable. `number` is the place in it.
	PIECE_FRAME,
	// The frames since the last anchor are run by the native frame that holds the address `value`.
	PIECE_ANCHOR,

	// Code is described before the first frame of it in each ring, by these in this order.
	PIECE_NAME,  // `number` is the width of a character.
	PIECE_FILE,  // Likewise.
	PIECE_LINES, // Any number of them: the interpreter's own table of lines.
	PIECE_CODE,  // `value` identifies the code, and `number` is its first line.
};

// Its bytes follow it, padded to a multiple of 8.
struct piece {
	__u64 value;
	__u32 number;
	__u16 size;
	__u16 kind;
};

// A piece that starts in a block lies wholly in that block's entry of the map, which is longer for that.
struct copy_block {
	__u8 bytes[COPY_BLOCK_BYTES + sizeof(struct piece) + PIECE_MAX_BYTES];
};

// Positions in a ring only grow. Returns that of the piece after one of this size.
static inline __u64 piece_next(__u64 position, __u64 size)
{
	__u64 end = position + sizeof(struct piece) + ((size + 7) & ~7ULL);
	__u64 block_end = (position | (COPY_BLOCK_BYTES - 1)) + 1;
	return end < block_end ? end : block_end;
}

// Which of a ring's blocks holds the position. `origin` is a position that lies in the first of them.
// Whenever the program finds a ring empty, it makes the head the origin. So while capture keeps up, only the
// first few blocks are used, and the rest need neither be mapped nor pass through the caches.
static inline __u32 block_index(__u64 position, __u64 origin, __u32 block_mask)
{
	return (position / COPY_BLOCK_BYTES - origin / COPY_BLOCK_BYTES) & block_mask;
}

enum frames_end { FRAMES_WHOLE, FRAMES_UNREADABLE, FRAMES_TRUNCATED };

// A copy belongs to a sample if it is the last one that was made before the kernel wrote that sample, no
// later copy has failed (a gap), and the thread and its registers agree.
struct copy_header {
	__u64 sample_position; // The head of perf's ring.
	__u64 sp, ip;
	__u64 end;          // The position of the next copy.
	__u32 tid;          // In capture's pid namespace.
	__u8 precedes_gap;  // Set later, if the next copy could not be made.
	__u8 is_shed;       // There was no room for its outer part.
	__u8 has_no_memory; // The task is a kernel thread, or far into its exit.
	__u8 frames_end;    // enum frames_end
	__u8 interpreter;   // enum interpreter_kind
};

enum interpreter_kind { INTERPRETER_PYTHON };

struct copy_ring {
	// Capture writes these.
	__u64 tail;
	__u64 size; // A power of two, and at least a block.
	__u64 wake_bytes;
	__u32 first_block;
	__u32 most_stack_bytes;
	__u32 most_fiber_bytes;
	__u32 wants_all_tasks; // Else a tracepoint's hits matter only in tasks that have events of ours.
	__u64 code_epoch;      // Part of each code's identity, so a change has all code described again.

	// The program writes these. The first two are addresses in the kernel, and 0 in a ring not in use.
	__u64 sample_head __attribute__((aligned(64))); // Of the head of perf's ring.
	__u64 capture_task;
	__u64 capture_level; // Of its pid namespace.
	__u64 head;
	__u64 origin;      // See block_index. It changes only while the ring is empty.
	__u64 last_header; // The position of the newest copy.
	__u64 is_busy;     // A copy is being made.
};

// A copy in the making: in a ring, or in capture's own memory if the thread is read from outside.
struct copy_writer {
#ifdef __bpf__
	__u64 position; // Of the next piece.
	__u64 limit;    // No piece may pass it.
	__u64 origin;
	__u32 first_block, block_mask;
	__u32 ring_index;
#else
	struct buffer *pieces; // One after the other, each padded to a multiple of 8 bytes.
#endif
	__u32 is_full;
};

// Where a thread's stack is, and what may tell where that ends. What is not known is 0.
struct stack_clues {
	__u64 sp;
	__u64 goroutine;      // The register in which Go keeps the running goroutine.
	__u64 thread_pointer; // C libraries put the thread's control block just above a new thread's stack.
	__u64 start_stack;    // The process's first stack pointer.
	__u64 signal_stack, signal_stack_bytes;
	__u32 most_bytes;
	__u32 most_fiber_bytes; // For a stack whose end is not known.
};

enum {
	THREAD_ID_LIMIT = 1 << 22,
	MOST_KERNEL_FRAMES = 127,
	X86_SAVED_REGISTERS = 21,
	ARM64_SAVED_REGISTERS = 34,
};

// What the kernel keeps of a thread that is off the CPU.
struct sleeping_thread {
	__u32 tid;       // In capture's pid namespace.
	__u32 native_id; // In its own.
	__u64 switches;  // How often it had left a CPU, before the rest was read.
	struct stack_clues clues;
	__u64 registers[ARM64_SAVED_REGISTERS]; // The user's, as in struct pt_regs.
	__u64 kernel_depth;
	__u64 kernel_frames[MOST_KERNEL_FRAMES];
};

// Tells one run of a program from another. A fork inherits it and an exec changes it, with no help from
// capture, and it is the same in every pid namespace. /proc/PID/stat shows the three addresses.
struct image_key {
	__u64 start_code, end_code, start_stack;
};
