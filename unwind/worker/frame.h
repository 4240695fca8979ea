// The state of a walk at one frame, and the only memory that a step from it may read: the stack dump.
#pragma once

#include "common/base/cursor.h"
#include "common/model/sample.h"
#include "unwind/worker/arch/architecture.h"

// How a step from a frame to its caller went, or a part of one.
enum step_result {
	STEP_OK,
	STEP_AT_ROOT,
	STEP_PAST_DUMP,      // It needs stack that a larger dump would have held.
	STEP_NEEDS_REGISTER, // It needs a register whose value is not known.
	STEP_NEEDS_VECTOR_LENGTH,
	STEP_FAILED, // It reads memory that no dump holds, or makes no sense.
};

struct register_state {
	uint64_t known; // A bit for each register that has a value. The program counter and stack pointer do.
	bool is_return; // The program counter is a return address, not that of an interrupted instruction.
	uint64_t registers[MAX_REGISTERS];
};

// The range at the stack pointer, which most reads fall into, and the others.
struct dump {
	const struct architecture *arch;
	const uint8_t *bytes;
	uint64_t start; // The address of the first byte.
	size_t size;
	uint64_t code_mask; // Clears the signature of a return address.
	const struct stack_range *others;
	size_t other_count;
	uint64_t vector_length; // The value of arch->vector_length, or 0 if that is not known.
};

#define REGISTER_BIT(number) (UINT64_C(1) << (number))

static inline void frame_set(struct register_state *frame, unsigned number, uint64_t value)
{
	frame->registers[number] = value;
	frame->known |= REGISTER_BIT(number);
}

static inline bool frame_knows(const struct register_state *frame, uint64_t number)
{
	return number < MAX_REGISTERS && frame->known & REGISTER_BIT(number);
}

// For a read that does not lie wholly in the first range.
enum step_result dump_read_elsewhere(const struct dump *dump, uint64_t address, size_t size, uint64_t *out);

// Reads 1, 2, 4 or 8 bytes.
static inline enum step_result dump_read_sized(const struct dump *dump, uint64_t address, size_t size,
					       uint64_t *out)
{
	uint64_t offset = address - dump->start;
	if (offset >= dump->size || offset + size > dump->size)
		return dump_read_elsewhere(dump, address, size, out);
	const uint8_t *bytes = dump->bytes + offset;
	*out = size == 8   ? load_u64(bytes)
	       : size == 4 ? load_u32(bytes)
	       : size == 2 ? load_u16(bytes)
			   : *bytes;
	return STEP_OK;
}

static inline enum step_result dump_read(const struct dump *dump, uint64_t address, uint64_t *out)
{
	return dump_read_sized(dump, address, dump->arch->word_size, out);
}
