// A DWARF expression of CFI. libdw decodes those, so the input is a byte that picks the architecture and
// whether the frame address is known, then operations: an opcode, the operand's size, and the operand.
#include "unwind/worker/expression.h"

#include "tests/fuzz/fuzz.h"

enum { STACK_START = 0x7000, STACK_BYTES = 256 };

static uint64_t take_operand(struct cursor *in, size_t size)
{
	uint64_t value = 0;
	for (size_t i = 0; i < size; i++)
		value = (i ? value << 8 | cursor_u8(in) : (uint64_t)(int8_t)cursor_u8(in));
	return value;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct cursor in = cursor_over(data, size);
	uint8_t choices = cursor_u8(&in);
	ARRAY(Dwarf_Op) ops = { 0 };
	for (uint64_t offset = 0; in.left; offset += 3) { // A branch is three bytes long.
		Dwarf_Op op = { .atom = cursor_u8(&in), .offset = offset };
		op.number = take_operand(&in, cursor_u8(&in) % 9);
		op.number2 = op.number >> 8;
		ARRAY_PUSH(&ops, op);
	}
	// Both are exactly as large as they claim, so that ASan sees a read beyond them.
	SCOPED_FREE Dwarf_Op *exact_ops = xmemdup(ops.items, ops.count * sizeof(*ops.items));
	SCOPED_FREE uint8_t *stack = memset(xcalloc(STACK_BYTES, 1), choices, STACK_BYTES);
	const struct architecture *arch = architecture_of(ARCH_X86_64 + choices % 3);
	struct dump dump = { arch, stack, STACK_START, STACK_BYTES, UINT64_MAX };
	struct register_state frame = { 0 };
	for (unsigned number = 0; number < arch->register_count; number += 1 + (number > 8))
		frame_set(&frame, number, STACK_START + 8 * number);
	uint64_t cfa = STACK_START + 64, result;
	expression_evaluate((struct expression){ exact_ops, ops.count }, &frame, &dump,
			    choices & 4 ? &cfa : NULL, &result);
	ARRAY_DEINIT(&ops);
	return 0;
}
