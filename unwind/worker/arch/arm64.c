// arm64.
#include <elf.h>

#include "unwind/worker/arch/architecture.h"

enum { FP = 29, LR, SP, PC, VG = 46 };

// DWARF, perf and signal frames all number the registers alike.
#define SAME(n)          \
	{                \
		(n), (n) \
	}
#define FOUR_FROM(n) SAME(n), SAME((n) + 1), SAME((n) + 2), SAME((n) + 3)
static const struct register_place places[] = {
	FOUR_FROM(0),  FOUR_FROM(4),  FOUR_FROM(8),  FOUR_FROM(12), FOUR_FROM(16),
	FOUR_FROM(20), FOUR_FROM(24), FOUR_FROM(28), SAME(PC),
};

static const struct landmark landmarks[] = {
	// mov x8, #SYS_rt_sigreturn; svc #0
	{ LANDMARK_SIGNAL_RETURN, LANDMARK_CODE("\x68\x11\x80\xd2\x01\0\0\xd4"), .last = 8,
	  .context_offset = 312 },
	// The first instruction of _dl_runtime_resolve, which comes before these; row_to_rule knows the rest.
	// stp x8, x9, [sp, #-208]!; stp x6, x7, [sp, #16]
	{ LANDMARK_WRONG_CFI, LANDMARK_CODE("\xe8\x27\xb3\xa9\xe6\x1f\x01\xa9"), .first = -4, .last = -4 },
};

const struct architecture architecture_arm64 = {
	.name = "arm64",
	.machine = EM_AARCH64,
	.word_size = 8,
	.register_count = COUNT_OF(places),
	.pc = PC,
	.sp = SP,
	.fp = FP,
	.link = LR,
	.signs_return_addresses = true,
	.vector_length = VG,
	// mov x8, #SYS_execve; svc #0
	.exec_return = { LANDMARK_EXEC_RETURN, LANDMARK_CODE("\xa8\x1b\x80\xd2\x01\0\0\xd4"), .first = 8,
			 .last = 8 },
	.plt_push = { .size = 4, .distance = 16 },
	.places = places,
	.landmarks = landmarks,
	.landmark_count = COUNT_OF(landmarks),
	.decode = decode_arm64,
};
