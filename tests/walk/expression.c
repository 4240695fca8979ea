// DWARF expressions, good and bad.
#include "unwind/worker/expression.h"

#include <dwarf.h>

#include "tests/support/shell.h"

enum { SP = 0x7000, CFA = 0x7010, DWARF_RSP = 7, DWARF_RIP = 16 };

#define OPS(...) ((struct expression){ (Dwarf_Op[]){ __VA_ARGS__ }, COUNT_OF(((Dwarf_Op[]){ __VA_ARGS__ })) })
#define NUMBER(value)                           \
	{                                       \
		DW_OP_consts, (uint64_t)(value) \
	}

static enum step_result evaluate(const struct architecture *arch, struct expression expression, uint64_t *out)
{
	const uint64_t stack[] = { 0x1122334455667788, 42 }, cfa = CFA;
	const struct dump dump = { arch, (const uint8_t *)stack, SP, sizeof(stack), UINT64_MAX };
	struct register_state frame = { 0 };
	frame_set(&frame, DWARF_RSP, SP);
	frame_set(&frame, DWARF_RIP, 0x103b);
	for (size_t i = 0; i < expression.count; i++)
		expression.ops[i].offset = 3 * i; // The size of a branch.
	return expression_evaluate(expression, &frame, &dump, &cfa, out);
}

static int64_t value_on(const struct architecture *arch, struct expression expression)
{
	uint64_t value = 0;
	cr_expect_eq(evaluate(arch, expression, &value), STEP_OK);
	return (int64_t)value;
}

#define VALUE(...) value_on(&architecture_x86_64, OPS(__VA_ARGS__))
#define STATUS(...) evaluate(&architecture_x86_64, OPS(__VA_ARGS__), &(uint64_t){ 0 })

Test(expression, binary_operations_take_their_operands_in_order_and_with_sign)
{
	static const struct {
		uint8_t atom;
		int64_t left, right, result;
	} cases[] = {
		{ DW_OP_plus, 7, -2, 5 },
		{ DW_OP_minus, 7, 2, 5 },
		{ DW_OP_mul, 7, -2, -14 },
		{ DW_OP_div, -7, 2, -3 },
		{ DW_OP_div, INT64_MIN, -1, INT64_MIN },
		{ DW_OP_mod, 7, 4, 3 },
		{ DW_OP_and, 6, 3, 2 },
		{ DW_OP_or, 6, 3, 7 },
		{ DW_OP_xor, 6, 3, 5 },
		{ DW_OP_shl, 3, 2, 12 },
		{ DW_OP_shl, 3, 64, 0 },
		{ DW_OP_shr, -1, 63, 1 },
		{ DW_OP_shra, -8, 2, -2 },
		{ DW_OP_shra, -8, 99, -1 },
		{ DW_OP_eq, 1, 2, 0 },
		{ DW_OP_ne, 1, 2, 1 },
		{ DW_OP_lt, -1, 0, 1 },
		{ DW_OP_le, 2, 2, 1 },
		{ DW_OP_gt, -1, 0, 0 },
		{ DW_OP_ge, 1, 2, 0 },
	};
	for (size_t i = 0; i < COUNT_OF(cases); i++)
		cr_expect_eq(VALUE(NUMBER(cases[i].left), NUMBER(cases[i].right), { cases[i].atom }),
			     cases[i].result, "case %zu", i);
}

Test(expression, unary_and_stack_operations)
{
	cr_expect_eq(VALUE(NUMBER(-5), { DW_OP_abs }, { DW_OP_neg }, { DW_OP_not }), 4);
	cr_expect_eq(VALUE(NUMBER(1), NUMBER(5), { DW_OP_swap }, { DW_OP_minus }), 4);
	cr_expect_eq(VALUE(NUMBER(1), NUMBER(2), NUMBER(3), { DW_OP_rot }), 2);
	cr_expect_eq(VALUE(NUMBER(1), NUMBER(2), NUMBER(3), { DW_OP_rot }, { DW_OP_pick, 2 }), 3);
	cr_expect_eq(VALUE(NUMBER(1), NUMBER(2), { DW_OP_over }, { DW_OP_dup }, { DW_OP_drop }), 1);
}

Test(expression, it_reads_registers_the_frame_address_and_the_dump)
{
	cr_expect_eq(VALUE({ DW_OP_breg7, 8 }, { DW_OP_deref }, { DW_OP_plus_uconst, 8 }), 50);
	cr_expect_eq(VALUE({ DW_OP_bregx, DWARF_RSP, 1 }, { DW_OP_deref_size, 2 }), 0x6677);
	cr_expect_eq(VALUE({ DW_OP_call_frame_cfa }, { DW_OP_reg7 }, { DW_OP_minus }), CFA - SP);
}

Test(expression, a_loop_runs_to_its_end)
{
	// Doubles 1 three times.
	cr_expect_eq(VALUE({ DW_OP_lit1 }, { DW_OP_lit3 }, { DW_OP_swap }, { DW_OP_dup }, { DW_OP_plus },
			   { DW_OP_swap }, { DW_OP_lit1 }, { DW_OP_minus }, { DW_OP_dup }, { DW_OP_bra, -24 },
			   { DW_OP_drop }),
		     8);
	cr_expect_eq(VALUE({ DW_OP_lit1 }, { DW_OP_skip, 3 }, { DW_OP_lit2 }), 1);
}

Test(expression, i386_computes_in_32_bits)
{
	cr_expect_eq(value_on(&architecture_i386, OPS(NUMBER(0xffffffff), { DW_OP_plus_uconst, 2 })), 1);
	cr_expect_eq(value_on(&architecture_i386, OPS(NUMBER(0xffffffff), { DW_OP_lit0 }, { DW_OP_lt })), 1);
	cr_expect_eq(value_on(&architecture_i386, OPS(NUMBER(SP), { DW_OP_deref })), 0x55667788);
}

Test(expression, each_failure_gives_its_cause)
{
	cr_expect_eq(STATUS({ DW_OP_breg7, 9 }, { DW_OP_deref }), STEP_PAST_DUMP);
	cr_expect_eq(STATUS({ DW_OP_breg7, -8 }, { DW_OP_deref }), STEP_FAILED);
	cr_expect_eq(STATUS({ DW_OP_breg3 }), STEP_NEEDS_REGISTER);
	cr_expect_eq(STATUS({ DW_OP_regx, 1000 }), STEP_FAILED);
	cr_expect_eq(STATUS({ DW_OP_lit1 }, { DW_OP_plus }), STEP_FAILED);
	cr_expect_eq(STATUS({ DW_OP_lit1 }, { DW_OP_lit0 }, { DW_OP_div }), STEP_FAILED);
	cr_expect_eq(STATUS({ DW_OP_lit1 }, { DW_OP_lit1 }, { DW_OP_call2 }), STEP_FAILED);
	cr_expect_eq(STATUS({ DW_OP_skip, -3 }), STEP_FAILED, "an endless loop");
	cr_expect_eq(STATUS({ DW_OP_lit1 }, { DW_OP_skip, -6 }), STEP_FAILED, "an endless stack");
	cr_expect_eq(STATUS({ DW_OP_lit1 }, { DW_OP_skip, -5 }), STEP_FAILED, "a branch into an operation");
}
