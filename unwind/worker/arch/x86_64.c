// x86-64.
#include <elf.h>

#include "unwind/worker/arch/architecture.h"

enum { RAX, RDX, RCX, RBX, RSI, RDI, RBP, RSP, R8, R9, R10, R11, R12, R13, R14, R15, RIP };

static const struct register_place places[] = {
	[RAX] = { 0, 13 }, [RDX] = { 3, 12 }, [RCX] = { 2, 14 }, [RBX] = { 1, 11 }, [RSI] = { 4, 9 },
	[RDI] = { 5, 8 },  [RBP] = { 6, 10 }, [RSP] = { 7, 15 }, [R8] = { 16, 0 },  [R9] = { 17, 1 },
	[R10] = { 18, 2 }, [R11] = { 19, 3 }, [R12] = { 20, 4 }, [R13] = { 21, 5 }, [R14] = { 22, 6 },
	[R15] = { 23, 7 }, [RIP] = { 8, 16 },
};

static const struct landmark landmarks[] = {
	// mov $SYS_rt_sigreturn, %rax (or %eax); syscall
	{ LANDMARK_SIGNAL_RETURN, LANDMARK_CODE("\x48\xc7\xc0\x0f\0\0\0\x0f\x05"), .last = 9,
	  .context_offset = 40 },
	{ LANDMARK_SIGNAL_RETURN, LANDMARK_CODE("\xb8\x0f\0\0\0\x0f\x05"), .last = 7, .context_offset = 40 },
	// glibc's __start_context: mov %rbx, %rsp; mov (%rsp), %rdi; test %rdi, %rdi. Then with endbr64
	// first.
	{ LANDMARK_FIBER_ENTRY, LANDMARK_CODE("\x48\x89\xdc\x48\x8b\x3c\x24\x48\x85\xff"), .last = 17 },
	{ LANDMARK_FIBER_ENTRY, LANDMARK_CODE("\xf3\x0f\x1e\xfa\x48\x89\xdc\x48\x8b\x3c\x24\x48\x85\xff") },
	// glibc's clone and clone3: after syscall; test; jl, comes jz; ret; xor %ebp, %ebp
	{ LANDMARK_CLONE_RETURN, LANDMARK_CODE("\x74\x01\xc3\x31\xed"), .first = -5 },
	// musl's __clone: xor %ebp, %ebp; pop %rdi; call *%r9
	{ LANDMARK_THREAD_ENTRY, LANDMARK_CODE("\x31\xed\x5f\x41\xff\xd1"), .last = 6 },
};

const struct architecture architecture_x86_64 = {
	.name = "x86-64",
	.machine = EM_X86_64,
	.word_size = 8,
	.register_count = COUNT_OF(places),
	.pc = RIP,
	.sp = RSP,
	.fp = RBP,
	// mov $SYS_execve, %eax; syscall
	.exec_return = { LANDMARK_EXEC_RETURN, LANDMARK_CODE("\xb8\x3b\0\0\0\x0f\x05"), .first = 7,
			 .last = 7 },
	.plt_push = { .size = 6, .distance = 6 },
	.places = places,
	.landmarks = landmarks,
	.landmark_count = COUNT_OF(landmarks),
	.decode = decode_x86_64,
};
