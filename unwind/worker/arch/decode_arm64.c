// Decodes arm64's branches, and the instructions that build and take down a frame.
#include "common/base/cursor.h"
#include "unwind/worker/arch/instruction.h"

enum { FP = 29, LR, SP, WORD = 8 };

static unsigned field(uint32_t code, unsigned lowest, unsigned width)
{
	return code >> lowest & ((1U << width) - 1);
}

static int64_t signed_field(uint32_t code, unsigned lowest, unsigned width)
{
	int64_t sign = INT64_C(1) << (width - 1);
	return (field(code, lowest, width) ^ sign) - sign;
}

static struct instruction flow(enum flow kind, int64_t instructions_away)
{
	return (struct instruction){ .size = 4, .flow = kind, .distance = instructions_away * 4 };
}

static struct instruction decode_flow(uint32_t code)
{
	if ((code & 0x7c000000) == 0x14000000) // b, bl
		return flow(code >> 31 ? FLOW_CALL : FLOW_JUMP, signed_field(code, 0, 26));
	if ((code & 0xff000000) == 0x54000000 || (code & 0x7e000000) == 0x34000000) // b.cond, cbz, cbnz
		return flow(FLOW_BRANCH, signed_field(code, 5, 19));
	if ((code & 0x7e000000) == 0x36000000) // tbz, tbnz
		return flow(FLOW_BRANCH, signed_field(code, 5, 14));
	if (code == 0xd61f0220) // br x17
		return flow(FLOW_INDIRECT_TAIL_CALL, 0);
	if ((code & 0xfe9f0000) == 0xd61f0000) { // br, blr and ret, with or without authentication
		static const enum flow kinds[] = { FLOW_INDIRECT_JUMP, FLOW_INDIRECT_CALL, FLOW_RETURN,
						   FLOW_UNKNOWN };
		return flow(kinds[field(code, 21, 2)], 0);
	}
	bool is_trap = (code & 0xffe0001f) == 0xd4200000 || code <= 0xffff; // brk, udf
	return flow(is_trap ? FLOW_TRAP : FLOW_NEXT, 0);
}

static enum frame_register frame_register_of(unsigned number)
{
	return number == SP ? FRAME_SP : number == FP ? FRAME_FP : FRAME_LINK;
}

static void add_transfer(struct instruction *out, uint32_t code, unsigned number, int64_t offset)
{
	bool is_vector = field(code, 26, 1), is_load = field(code, 22, 1);
	if (!is_vector && (number == FP || number == LR))
		instruction_add(out, is_load ? EFFECT_LOAD : EFFECT_STORE, frame_register_of(number),
				FRAME_SP, offset);
}

// `mode` is as in the encoding: 1 moves the stack pointer after the access, 3 before it, 0 and 2 not at all.
static void add_access(struct instruction *out, uint32_t code, unsigned mode, int64_t offset, bool is_pair)
{
	int64_t first = mode == 1 ? 0 : offset;
	add_transfer(out, code, field(code, 0, 5), first);
	if (is_pair)
		add_transfer(out, code, field(code, 10, 5), first + WORD);
	if (mode & 1)
		instruction_add(out, EFFECT_ADD, FRAME_SP, FRAME_SP, offset);
}

// Of the instructions that can write the stack pointer, those whose result the code alone does not give.
static bool has_unknown_result(uint32_t code)
{
	return (code & 0xbfe00000) == 0x8b200000 || // add, sub of a register
	       (code & 0xff800000) == 0x92000000 || // and
	       (code & 0xffa0f000) == 0x04205000;   // addvl, addpl, and their streaming forms
}

static void add_effects(struct instruction *out, uint32_t code)
{
	unsigned target = field(code, 0, 5), base = field(code, 5, 5);
	if ((code & 0xbf800000) == 0x91000000 && (target == SP || target == FP)) { // add, sub of an immediate
		int64_t amount = (int64_t)field(code, 10, 12) << 12 * field(code, 22, 1);
		instruction_add(out, base == SP || base == FP ? EFFECT_ADD : EFFECT_LOSE,
				frame_register_of(target), frame_register_of(base),
				field(code, 30, 1) ? -amount : amount);
	} else if (has_unknown_result(code) && target == SP) {
		instruction_add(out, EFFECT_LOSE, FRAME_SP, FRAME_SP, 0);
	} else if (base != SP) {
		return;
	} else if ((code & 0x3a000000) == 0x28000000) { // ldp, stp
		int64_t scale = 4 << (field(code, 26, 1) ? field(code, 30, 2) : field(code, 31, 1));
		add_access(out, code, field(code, 23, 2), signed_field(code, 15, 7) * scale, true);
	} else if ((code & 0x3b200000) == 0x38000000) { // ldr, str with a signed offset
		add_access(out, code, field(code, 10, 2), signed_field(code, 12, 9), false);
	} else if ((code & 0xff800000) == 0xf9000000) { // ldr, str with a scaled offset
		add_access(out, code, 0, (int64_t)field(code, 10, 12) * WORD, false);
	}
}

struct instruction decode_arm64(const uint8_t *code, size_t size)
{
	if (size < sizeof(uint32_t))
		return (struct instruction){ .flow = FLOW_UNKNOWN };
	struct instruction instruction = decode_flow(load_u32(code));
	if (instruction.flow == FLOW_NEXT)
		add_effects(&instruction, load_u32(code));
	instruction.may_push_for_linker = load_u32(code) == 0xa9bf7bf0; // stp x16, x30, [sp, #-16]!
	return instruction;
}
