#include "unwind/worker/expression.h"

#include <dwarf.h>

enum { STACK_LIMIT = 64, STEP_LIMIT = 1000, BRANCH_SIZE = 3 };

// The first fault sticks, so operations need not check each other.
struct expression_machine {
	const struct register_state *frame;
	const struct dump *dump;
	const uint64_t *cfa;
	enum step_result status;
	size_t depth;
	uint64_t stack[STACK_LIMIT];
};

static uint64_t fault(struct expression_machine *machine, enum step_result status)
{
	if (machine->status == STEP_OK)
		machine->status = status;
	return 0;
}

static bool is_narrow(const struct expression_machine *machine)
{
	return machine->dump->arch->word_size == sizeof(uint32_t);
}

static void push(struct expression_machine *machine, uint64_t value)
{
	if (machine->depth == STACK_LIMIT)
		fault(machine, STEP_FAILED);
	else
		machine->stack[machine->depth++] = is_narrow(machine) ? (uint32_t)value : value;
}

static uint64_t pop(struct expression_machine *machine)
{
	return machine->depth ? machine->stack[--machine->depth] : fault(machine, STEP_FAILED);
}

static uint64_t peek(struct expression_machine *machine, uint64_t below_top)
{
	return below_top < machine->depth ? machine->stack[machine->depth - 1 - below_top]
					  : fault(machine, STEP_FAILED);
}

static int64_t as_signed(const struct expression_machine *machine, uint64_t value)
{
	return is_narrow(machine) ? (int32_t)value : (int64_t)value;
}

static uint64_t read_register(struct expression_machine *machine, uint64_t number)
{
	if (frame_knows(machine->frame, number))
		return machine->frame->registers[number];
	if (number && number == machine->dump->arch->vector_length)
		return machine->dump->vector_length ?: fault(machine, STEP_NEEDS_VECTOR_LENGTH);
	return fault(machine,
		     number < machine->dump->arch->register_count ? STEP_NEEDS_REGISTER : STEP_FAILED);
}

static uint64_t read_memory(struct expression_machine *machine, uint64_t address, uint64_t size)
{
	if (size != 1 && size != 2 && size != 4 && size != 8)
		return fault(machine, STEP_FAILED);
	uint64_t value = 0;
	fault(machine, dump_read_sized(machine->dump, address, size, &value));
	return value;
}

// Moves the top of the stack down, under `count` others.
static void sink_top(struct expression_machine *machine, size_t count)
{
	uint64_t top = peek(machine, 0);
	if (machine->depth <= count) {
		fault(machine, STEP_FAILED);
		return;
	}
	uint64_t *where = &machine->stack[machine->depth - 1 - count];
	memmove(where + 1, where, count * sizeof(*where));
	*where = top;
}

static uint64_t combine(struct expression_machine *machine, uint8_t atom)
{
	uint64_t right = pop(machine);
	uint64_t left = pop(machine);
	int64_t signed_left = as_signed(machine, left), signed_right = as_signed(machine, right);
	switch (atom) {
	case DW_OP_and:
		return left & right;
	case DW_OP_or:
		return left | right;
	case DW_OP_xor:
		return left ^ right;
	case DW_OP_plus:
		return left + right;
	case DW_OP_minus:
		return left - right;
	case DW_OP_mul:
		return left * right;
	case DW_OP_div:
		if (!right)
			return fault(machine, STEP_FAILED);
		return signed_right == -1 ? -left
					  : (uint64_t)(signed_left / signed_right); // INT64_MIN / -1 traps.
	case DW_OP_mod:
		return right ? left % right : fault(machine, STEP_FAILED);
	case DW_OP_shl:
		return right < 64 ? left << right : 0;
	case DW_OP_shr:
		return right < 64 ? left >> right : 0;
	case DW_OP_shra:
		return (uint64_t)(signed_left >> MIN(right, 63));
	case DW_OP_eq:
		return left == right;
	case DW_OP_ne:
		return left != right;
	case DW_OP_lt:
		return signed_left < signed_right;
	case DW_OP_le:
		return signed_left <= signed_right;
	case DW_OP_gt:
		return signed_left > signed_right;
	case DW_OP_ge:
		return signed_left >= signed_right;
	default:
		return fault(machine, STEP_FAILED);
	}
}

// Returns the one value that an operation pushes, having popped its operands.
static uint64_t compute(struct expression_machine *machine, const Dwarf_Op *op)
{
	switch (op->atom) {
	case DW_OP_lit0 ... DW_OP_lit31:
		return op->atom - DW_OP_lit0;
	case DW_OP_const1u ... DW_OP_consts:
		return op->number;
	case DW_OP_reg0 ... DW_OP_reg31:
		return read_register(machine, op->atom - DW_OP_reg0);
	case DW_OP_regx:
		return read_register(machine, op->number);
	case DW_OP_breg0 ... DW_OP_breg31:
		return read_register(machine, op->atom - DW_OP_breg0) + op->number;
	case DW_OP_bregx:
		return read_register(machine, op->number) + op->number2;
	case DW_OP_call_frame_cfa:
		return machine->cfa ? *machine->cfa : fault(machine, STEP_FAILED);
	case DW_OP_dup:
		return peek(machine, 0);
	case DW_OP_over:
		return peek(machine, 1);
	case DW_OP_pick:
		return peek(machine, op->number);
	case DW_OP_deref:
		return read_memory(machine, pop(machine), machine->dump->arch->word_size);
	case DW_OP_deref_size:
		return read_memory(machine, pop(machine), op->number);
	case DW_OP_plus_uconst:
		return pop(machine) + op->number;
	case DW_OP_neg:
		return -pop(machine);
	case DW_OP_not:
		return ~pop(machine);
	case DW_OP_abs: {
		uint64_t value = pop(machine);
		return as_signed(machine, value) < 0 ? -value : value;
	}
	default:
		return combine(machine, op->atom);
	}
}

// Returns the position of the operation that a branch leads to. One past the last ends the expression.
static size_t branch_target(struct expression_machine *machine, struct expression expression,
			    const Dwarf_Op *branch)
{
	uint64_t offset = branch->offset + BRANCH_SIZE + (uint64_t)(int16_t)branch->number;
	for (size_t i = 0; i < expression.count; i++)
		if (expression.ops[i].offset == offset && expression.ops[i].atom != DW_OP_call_frame_cfa)
			return i;
	if ((int64_t)offset <= (int64_t)expression.ops[expression.count - 1].offset)
		fault(machine, STEP_FAILED);
	return expression.count;
}

// Returns the position of the next operation.
static size_t execute(struct expression_machine *machine, struct expression expression, size_t position)
{
	const Dwarf_Op *op = &expression.ops[position];
	switch (op->atom) {
	case DW_OP_skip:
		return branch_target(machine, expression, op);
	case DW_OP_bra:
		return pop(machine) ? branch_target(machine, expression, op) : position + 1;
	case DW_OP_drop:
		pop(machine);
		break;
	case DW_OP_swap:
		sink_top(machine, 1);
		break;
	case DW_OP_rot:
		sink_top(machine, 2);
		break;
	case DW_OP_nop:
	case DW_OP_stack_value:
		break;
	default:
		push(machine, compute(machine, op));
	}
	return position + 1;
}

enum step_result expression_evaluate(struct expression expression, const struct register_state *frame,
				     const struct dump *dump, const uint64_t *cfa, uint64_t *out)
{
	struct expression_machine machine; // The stack is not worth clearing.
	machine.frame = frame;
	machine.dump = dump;
	machine.cfa = cfa;
	machine.status = STEP_OK;
	machine.depth = 0;
	for (size_t position = 0, steps = 0; position < expression.count && machine.status == STEP_OK;
	     steps++) {
		if (steps == STEP_LIMIT)
			return STEP_FAILED;
		position = execute(&machine, expression, position);
	}
	*out = pop(&machine);
	return machine.status;
}
