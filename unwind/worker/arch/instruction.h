// One machine instruction, reduced to what a guess needs: where control goes next, and what happens to the
// three registers that hold a frame together.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum flow {
	FLOW_NEXT,
	FLOW_BRANCH, // To the target or the next instruction.
	FLOW_JUMP,
	// These two have the effects of the return that a tail call stands for.
	FLOW_INDIRECT_JUMP,      // A tail call, or a jump within the function by a table.
	FLOW_INDIRECT_TAIL_CALL, // Through a fixed slot, as in a PLT.
	FLOW_CALL,
	FLOW_INDIRECT_CALL,
	FLOW_RETURN, // To the address in the link register, once the effects have happened.
	FLOW_TRAP,
	FLOW_UNKNOWN, // The bytes are no instruction that we know.
};

// Where there is no link register, a return is taken to pop its address into one.
enum frame_register { FRAME_SP, FRAME_FP, FRAME_LINK, FRAME_REGISTER_COUNT };

enum effect_kind {
	EFFECT_ADD,   // subject = base + amount
	EFFECT_LOAD,  // subject = *(base + amount)
	EFFECT_STORE, // *(base + amount) = subject
	EFFECT_LOWER, // subject = something no greater, as in aligning
	EFFECT_LOSE,  // subject = something that cannot be followed
};

struct effect {
	enum effect_kind kind;
	enum frame_register subject, base;
	int64_t amount;
};

struct instruction {
	size_t size;
	enum flow flow;
	int64_t distance;         // From this instruction's start to its target.
	bool may_push_for_linker; // As the head of a PLT does, before it jumps to the dynamic linker.
	size_t effect_count;
	struct effect effects[3]; // In order.
};

static inline void instruction_add(struct instruction *instruction, enum effect_kind kind,
				   enum frame_register subject, enum frame_register base, int64_t amount)
{
	instruction->effects[instruction->effect_count++] = (struct effect){ kind, subject, base, amount };
}

static inline bool may_leave(const struct instruction *instruction)
{
	return instruction->flow == FLOW_RETURN || instruction->flow == FLOW_INDIRECT_JUMP ||
	       instruction->flow == FLOW_INDIRECT_TAIL_CALL;
}

// Each decodes the first instruction of untrusted bytes.
struct instruction decode_x86_64(const uint8_t *code, size_t size);
struct instruction decode_i386(const uint8_t *code, size_t size);
struct instruction decode_arm64(const uint8_t *code, size_t size);
