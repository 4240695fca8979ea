// Decodes x86-64 and i386: the length of every instruction, and the meaning of a few.
#include "common/base/cursor.h"
#include "common/base/memory.h"
#include "unwind/worker/arch/instruction.h"

enum { LONGEST_INSTRUCTION = 15, BX = 3, SP = 4, BP = 5, NO_REGISTER = 16 };
enum { FF_CALL = 2, FF_JUMP = 4, FF_PUSH = 6 }; // Extensions of opcode ff.
enum { REX_B = 1, REX_X = 2, REX_R = 4, REX_W = 8 };

// What follows each opcode:
//   .  nothing          m  ModRM                  b, w, z  an immediate of 1, 2, or 2 or 4 bytes
//   p  it is a prefix   M, Z  ModRM, then b or z  v  an immediate of the operand's size
//   x  not known        o  an address             t  ModRM, and an immediate if that selects `test`
static const char one_byte_forms[] = "mmmmbzxxmmmmbzxx"  // 00
				     "mmmmbzxxmmmmbzxx"  // 10
				     "mmmmbzp.mmmmbzp."  // 20
				     "mmmmbzp.mmmmbzp."  // 30
				     "................"  // 40
				     "................"  // 50
				     "xxmmppppzZbM...."  // 60
				     "bbbbbbbbbbbbbbbb"  // 70
				     "MZMMmmmmmmmmmmmm"  // 80
				     "..........x....."  // 90
				     "oooo....bz......"  // a0
				     "bbbbbbbbvvvvvvvv"  // b0
				     "MMw.mmMZx.xx.bxx"  // c0
				     "mmmmbbx.mmmmmmmm"  // d0
				     "bbbbbbbbzzxb...."  // e0
				     "pxpp..tt......mm"; // f0

static const char two_byte_forms[] = "mmmmx.xx..x.xm.M"  // 0f 00
				     "mmmmmmmmmmmmmmmm"  // 0f 10
				     "mmmmxxxxmmmmmmmm"  // 0f 20
				     "......x.xxxxxxxx"  // 0f 30
				     "mmmmmmmmmmmmmmmm"  // 0f 40
				     "mmmmmmmmmmmmmmmm"  // 0f 50
				     "mmmmmmmmmmmmmmmm"  // 0f 60
				     "MMMMmmm.mmmmmmmm"  // 0f 70
				     "zzzzzzzzzzzzzzzz"  // 0f 80
				     "mmmmmmmmmmmmmmmm"  // 0f 90
				     "xx.mMmmmxxxmMmmm"  // 0f a0
				     "mmmmmmmmmxMmmmmm"  // 0f b0
				     "mmMmMMMm........"  // 0f c0
				     "mmmmmmmmmmmmmmmm"  // 0f d0
				     "mmmmmmmmmmmmmmmm"  // 0f e0
				     "mmmmmmmmmmmmmmmm"; // 0f f0

// Opcode maps, numbered as VEX, EVEX and XOP do.
enum { MAP_ONE_BYTE, MAP_0F, MAP_0F38, MAP_0F3A, MAP_XOP_8 = 8, MAP_XOP_10 = 10 };

struct parts {
	struct cursor in;
	int word_size;
	bool has_operand_prefix, has_address_prefix;
	uint8_t rex, map, opcode;
	uint8_t extension; // ModRM's middle field, which is either this or `reg`.
	uint8_t reg;
	uint8_t rm;         // NO_REGISTER if the operand is in memory.
	uint8_t base;       // Of a memory operand that is one register plus a displacement, else NO_REGISTER.
	bool is_fixed_slot; // The operand is addressed as the GOT is: without registers, or on i386 from ebx.
	int64_t displacement, immediate;
};

static int64_t read_signed(struct cursor *in, size_t size)
{
	switch (size) {
	case 1:
		return (int8_t)cursor_u8(in);
	case 2:
		return (int16_t)cursor_u16(in);
	case 4:
		return (int32_t)cursor_u32(in);
	default:
		return size ? (int64_t)cursor_u64(in) : 0;
	}
}

// Returns the first byte that is no prefix.
static uint8_t read_prefixes(struct parts *parts)
{
	for (;;) {
		uint8_t byte = cursor_u8(&parts->in);
		bool is_rex = parts->word_size == 8 && (byte & 0xf0) == 0x40;
		if (!is_rex && one_byte_forms[byte] != 'p')
			return byte;
		parts->rex = is_rex ? byte : 0;
		parts->has_operand_prefix |= byte == 0x66;
		parts->has_address_prefix |= byte == 0x67;
	}
}

static void read_opcode(struct parts *parts)
{
	uint8_t first = read_prefixes(parts);
	uint8_t second = parts->in.left ? *parts->in.next : 0;
	bool may_be_vector = parts->word_size == 8 || second >= 0xc0;
	size_t skipped = 0;
	if (first == 0x0f) {
		parts->map = second == 0x38 ? MAP_0F38 : second == 0x3a ? MAP_0F3A : MAP_0F;
		skipped = parts->map != MAP_0F;
	} else if (first == 0xc5 && may_be_vector) {
		parts->map = MAP_0F;
		skipped = 1;
	} else if ((first == 0xc4 && may_be_vector) || (first == 0x8f && (second & 0x1f) >= MAP_XOP_8)) {
		parts->map = second & 0x1f;
		skipped = 2;
	} else if (first == 0x62 && may_be_vector) {
		parts->map = second & 7;
		skipped = 3;
	} else {
		parts->opcode = first;
		return;
	}
	cursor_take(&parts->in, skipped, 1);
	parts->opcode = cursor_u8(&parts->in);
}

static char form_of(const struct parts *parts)
{
	switch (parts->map) {
	case MAP_ONE_BYTE:
		return one_byte_forms[parts->opcode];
	case MAP_0F:
		return two_byte_forms[parts->opcode];
	case MAP_0F3A:
	case MAP_XOP_8:
		return 'M';
	case MAP_XOP_10:
		return 'Z';
	default:
		return 'm';
	}
}

static uint8_t extend(const struct parts *parts, unsigned field, unsigned rex_bit)
{
	return (field & 7) | (parts->rex & rex_bit ? 8 : 0);
}

static void read_modrm(struct parts *parts)
{
	uint8_t modrm = cursor_u8(&parts->in);
	unsigned mode = modrm >> 6, base = modrm & 7;
	parts->extension = modrm >> 3 & 7;
	parts->reg = extend(parts, parts->extension, REX_R);
	if (mode == 3) {
		parts->rm = extend(parts, base, REX_B);
		return;
	}
	if (parts->word_size == 4 && parts->has_address_prefix) { // 16-bit addressing.
		read_signed(&parts->in, mode == 0 && base == 6 ? 2 : mode);
		return;
	}
	bool has_index = false;
	if (base == SP) {
		uint8_t sib = cursor_u8(&parts->in);
		has_index = extend(parts, sib >> 3, REX_X) != SP;
		base = sib & 7;
	}
	bool has_base = mode != 0 || base != BP;
	parts->displacement = read_signed(&parts->in, mode == 2 || !has_base ? 4 : mode);
	if (has_base && !has_index)
		parts->base = extend(parts, base, REX_B);
	parts->is_fixed_slot = !has_index && (!has_base || (parts->word_size == 4 && base == BX));
}

static size_t immediate_size(const struct parts *parts, char form)
{
	size_t full = parts->has_operand_prefix && !(parts->rex & REX_W) ? 2 : 4;
	switch (form) {
	case 'b':
	case 'M':
		return 1;
	case 'w':
		return 2;
	case 'z':
	case 'Z':
		return full;
	case 'v':
		return parts->rex & REX_W ? 8 : full;
	case 'o':
		return parts->word_size >> parts->has_address_prefix;
	case 't':
		return parts->extension > 1 ? 0 : parts->opcode & 1 ? full : 1;
	default:
		return 0;
	}
}

static enum flow flow_of(const struct parts *parts)
{
	switch (parts->map << 8 | parts->opcode) {
	case 0x70 ... 0x7f:
	case 0xe0 ... 0xe3:
	case 0x180 ... 0x18f:
		return FLOW_BRANCH;
	case 0xe9:
	case 0xeb:
		return FLOW_JUMP;
	case 0xe8: // A call of the next instruction only pushes its address.
		return parts->immediate ? FLOW_CALL : FLOW_NEXT;
	case 0xc2:
	case 0xc3:
		return FLOW_RETURN;
	case 0xcc:
	case 0xf4:
	case 0x10b:
		return FLOW_TRAP;
	case 0xff:
		if (parts->extension == FF_JUMP)
			return parts->is_fixed_slot ? FLOW_INDIRECT_TAIL_CALL : FLOW_INDIRECT_JUMP;
		return parts->extension == FF_CALL ? FLOW_INDIRECT_CALL : FLOW_NEXT;
	default:
		return FLOW_NEXT;
	}
}

static enum frame_register frame_register_of(unsigned number)
{
	return number == SP ? FRAME_SP : FRAME_FP;
}

static bool holds_frame(unsigned number)
{
	return number == SP || number == BP;
}

// `source` is NO_REGISTER for a value that cannot be followed.
static void add_assignment(struct instruction *out, enum effect_kind kind, unsigned target, unsigned source,
			   int64_t amount)
{
	if (holds_frame(target))
		instruction_add(out, holds_frame(source) ? kind : EFFECT_LOSE, frame_register_of(target),
				frame_register_of(source), amount);
}

static void add_push(struct instruction *out, const struct parts *parts, unsigned number)
{
	instruction_add(out, EFFECT_ADD, FRAME_SP, FRAME_SP, -parts->word_size);
	if (number == BP)
		instruction_add(out, EFFECT_STORE, FRAME_FP, FRAME_SP, 0);
}

static void add_pop(struct instruction *out, const struct parts *parts, unsigned number)
{
	add_assignment(out, EFFECT_LOAD, number, SP, 0);
	instruction_add(out, EFFECT_ADD, FRAME_SP, FRAME_SP, parts->word_size);
}

static void add_arithmetic(struct instruction *out, const struct parts *parts)
{
	enum { ADD = 0, AND = 4, SUB = 5, CMP = 7 };
	bool is_sum = parts->extension == ADD || parts->extension == SUB;
	if (parts->extension == AND)
		add_assignment(out, EFFECT_LOWER, parts->rm, parts->rm, 0);
	else if (parts->extension != CMP)
		add_assignment(out, EFFECT_ADD, parts->rm, is_sum ? parts->rm : NO_REGISTER,
			       parts->extension == SUB ? -parts->immediate : parts->immediate);
}

// A function that uses rbp for other things restores it before it returns, so not every write is noted.
static void add_effects(struct instruction *out, const struct parts *parts)
{
	switch (parts->opcode) {
	case 0x50 ... 0x57:
		add_push(out, parts, extend(parts, parts->opcode, REX_B));
		break;
	case 0x68:
	case 0x6a:
	case 0x9c:
	case 0xe8:
	case 0xff:
		if (out->flow == FLOW_NEXT && (parts->opcode != 0xff || parts->extension == FF_PUSH))
			add_push(out, parts, NO_REGISTER);
		out->may_push_for_linker = parts->extension == FF_PUSH && parts->is_fixed_slot;
		break;
	case 0x58 ... 0x5f:
		add_pop(out, parts, extend(parts, parts->opcode, REX_B));
		break;
	case 0x8f:
	case 0x9d:
		add_pop(out, parts, parts->rm);
		break;
	case 0xc9: // leave
		add_assignment(out, EFFECT_ADD, SP, BP, 0);
		add_pop(out, parts, BP);
		break;
	case 0x81:
	case 0x83:
		add_arithmetic(out, parts);
		break;
	case 0x89: // mov reg, r/m
		add_assignment(out, EFFECT_ADD, parts->rm, parts->reg, 0);
		if (parts->reg == BP && parts->base == SP)
			instruction_add(out, EFFECT_STORE, FRAME_FP, FRAME_SP, parts->displacement);
		break;
	case 0x8b: // mov r/m, reg
		if (parts->rm == NO_REGISTER)
			add_assignment(out, EFFECT_LOAD, parts->reg, parts->base, parts->displacement);
		else
			add_assignment(out, EFFECT_ADD, parts->reg, parts->rm, 0);
		break;
	case 0x8d: // lea
		add_assignment(out, EFFECT_ADD, parts->reg, parts->base, parts->displacement);
		break;
	case 0x01 ... 0x33: // add, or, adc, sbb, and, sub and xor of two whole words
		if (parts->opcode % 8 == 1 || parts->opcode % 8 == 3)
			add_assignment(out, EFFECT_LOSE, parts->opcode % 8 == 1 ? parts->rm : parts->reg,
				       NO_REGISTER, 0);
		break;
	case 0x87: // xchg
		add_assignment(out, EFFECT_LOSE, parts->reg, NO_REGISTER, 0);
		add_assignment(out, EFFECT_LOSE, parts->rm, NO_REGISTER, 0);
		break;
	default:
		break;
	}
	if (may_leave(out)) {
		instruction_add(out, EFFECT_LOAD, FRAME_LINK, FRAME_SP, 0);
		add_pop(out, parts, NO_REGISTER);
	}
}

static struct instruction decode(const uint8_t *code, size_t size, int word_size)
{
	size = MIN(size, LONGEST_INSTRUCTION);
	struct parts parts = { cursor_over(code, size), word_size, .rm = NO_REGISTER, .base = NO_REGISTER };
	read_opcode(&parts);
	char form = form_of(&parts);
	if (strchr("mMZt", form))
		read_modrm(&parts);
	parts.immediate = read_signed(&parts.in, immediate_size(&parts, form));
	if (form == 'x' || parts.in.overrun)
		return (struct instruction){ .flow = FLOW_UNKNOWN };

	struct instruction instruction = { .size = size - parts.in.left, .flow = flow_of(&parts) };
	instruction.distance = (int64_t)(instruction.size + (uint64_t)parts.immediate);
	if (parts.map == MAP_ONE_BYTE)
		add_effects(&instruction, &parts);
	return instruction;
}

struct instruction decode_x86_64(const uint8_t *code, size_t size)
{
	return decode(code, size, 8);
}

struct instruction decode_i386(const uint8_t *code, size_t size)
{
	return decode(code, size, 4);
}
