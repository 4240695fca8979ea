// What a walk needs to know about a processor and its Linux ABI. Registers go by their DWARF numbers.
// Each architecture is described in a file of its own, and all of them work on any host.
#pragma once

#include <stddef.h>
#include <stdint.h>

#include "common/perf/recording.h"
#include "unwind/worker/arch/instruction.h"

enum { MAX_REGISTERS = 33 };

// Where a register is found.
struct register_place {
	uint8_t perf_bit;     // In sample_regs_user.
	uint8_t context_slot; // In words, among the registers that the kernel saves for a signal handler.
};

enum landmark_kind {
	LANDMARK_SIGNAL_RETURN, // The trampoline to which a signal handler returns.
	LANDMARK_FIBER_ENTRY,   // The planted return address of a fiber's first function.
	LANDMARK_CLONE_RETURN,  // Where a new thread and its parent both come back from the kernel.
	LANDMARK_THREAD_ENTRY,  // The call of a thread's first function.
	LANDMARK_WRONG_CFI,     // Where reading the code is safer than believing the CFI.
	LANDMARK_EXEC_RETURN,
};

// Code that is recognised by its bytes, because its CFI is missing, or because it is returned to without
// having made a call, so that the CFI of the address before it is another function's.
struct landmark {
	enum landmark_kind kind;
	const char *code;
	uint8_t size;
	int16_t first, last;     // The program counter may stand from here to there, counted from the start.
	uint16_t context_offset; // Of the saved registers from the stack pointer, in a signal frame.
};

#define LANDMARK_CODE(bytes) .code = (bytes), .size = sizeof(bytes) - 1

struct architecture {
	const char *name;
	uint16_t machine; // EM_*
	uint8_t word_size;
	uint8_t register_count;
	uint8_t pc, sp, fp;
	uint8_t link; // Where a call leaves the return address; 0 if that is on the stack.
	bool signs_return_addresses;
	// The register that holds the length of scalable vectors, in DWARF and in perf alike; 0 if there is
	// none. It is the same in every frame, so it is not among the others.
	uint8_t vector_length;
	struct landmark exec_return; // Where a thread stands during the C library's execve, if that is known.
	// The last push in the head of a PLT, and how far it starts before the jump to the dynamic linker.
	struct {
		uint8_t size, distance;
	} plt_push;
	const struct register_place *places;
	const struct landmark *landmarks;
	size_t landmark_count;
	struct instruction (*decode)(const uint8_t *code, size_t size);
};

extern const struct architecture architecture_x86_64, architecture_i386, architecture_arm64;

// NULL for ARCH_OTHER.
static inline const struct architecture *architecture_of(enum arch arch)
{
	switch (arch) {
	case ARCH_X86_64:
		return &architecture_x86_64;
	case ARCH_I386:
		return &architecture_i386;
	case ARCH_ARM64:
		return &architecture_arm64;
	default:
		return NULL;
	}
}
