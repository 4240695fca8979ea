// i386, and 32-bit tasks on x86-64.
#include <elf.h>

#include "unwind/worker/arch/architecture.h"

enum { EAX, ECX, EDX, EBX, ESP, EBP, ESI, EDI, EIP };

static const struct register_place places[] = {
	[EAX] = { 0, 11 }, [ECX] = { 2, 10 }, [EDX] = { 3, 9 }, [EBX] = { 1, 8 },  [ESP] = { 7, 7 },
	[EBP] = { 6, 6 },  [ESI] = { 4, 5 },  [EDI] = { 5, 4 }, [EIP] = { 8, 14 },
};

static const struct landmark landmarks[] = {
	// pop %eax; mov $SYS_sigreturn, %eax; int $0x80. Before the pop, then after it.
	{ LANDMARK_SIGNAL_RETURN, LANDMARK_CODE("\x58\xb8\x77\0\0\0\xcd\x80"), .context_offset = 4 },
	{ LANDMARK_SIGNAL_RETURN, LANDMARK_CODE("\x58\xb8\x77\0\0\0\xcd\x80"), .first = 1, .last = 8 },
	// mov $SYS_rt_sigreturn, %eax; int $0x80
	{ LANDMARK_SIGNAL_RETURN, LANDMARK_CODE("\xb8\xad\0\0\0\xcd\x80"), .last = 7, .context_offset = 160 },
	// The tail of glibc's makecontext: lea (%esp,%ebx,4), %esp; cmpl $0, (%esp)
	{ LANDMARK_FIBER_ENTRY, LANDMARK_CODE("\x8d\x24\x9c\x83\x3c\x24\0"), .last = 14 },
};

const struct architecture architecture_i386 = {
	.name = "i386",
	.machine = EM_386,
	.word_size = 4,
	.register_count = COUNT_OF(places),
	.pc = EIP,
	.sp = ESP,
	.fp = EBP,
	.plt_push = { .size = 6, .distance = 6 },
	.places = places,
	.landmarks = landmarks,
	.landmark_count = COUNT_OF(landmarks),
	.decode = decode_i386,
};
