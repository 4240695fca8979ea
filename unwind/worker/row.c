#include "unwind/worker/row.h"

#include <dwarf.h>

#include "unwind/worker/expression.h"

// Where the caller's value of a register is.
enum whereabouts {
	// libdw also says this of many a register that the CFI does not mention (in 0.188 even of rbx),
	// so it means something only for the return address.
	UNDEFINED,
	UNCHANGED,
	AT_CFA_OFFSET,
	AT_EXPRESSION,
	IS_CFA,
	IS_EXPRESSION,
	UNREADABLE,
};

struct cfi_column {
	enum whereabouts whereabouts;
	int64_t cfa_offset;
	struct expression expression;
	Dwarf_Op room[3];
};

static enum whereabouts classify(struct expression expression)
{
	const Dwarf_Op *ops = expression.ops;
	if (!expression.count)
		return ops ? UNDEFINED : UNCHANGED;
	uint8_t last = ops[expression.count - 1].atom;
	bool is_cfa_and_one_more = expression.count == 2 && ops[0].atom == DW_OP_call_frame_cfa;
	if (last == DW_OP_stack_value)
		return is_cfa_and_one_more ? IS_CFA : IS_EXPRESSION;
	if (last == DW_OP_regx || (last >= DW_OP_reg0 && last <= DW_OP_reg31))
		return IS_EXPRESSION;
	return is_cfa_and_one_more && last == DW_OP_plus_uconst ? AT_CFA_OFFSET : AT_EXPRESSION;
}

static void read_column(Dwarf_Frame *row, int number, struct cfi_column *out)
{
	bool is_read =
		!dwarf_frame_register(row, number, out->room, &out->expression.ops, &out->expression.count);
	out->whereabouts = is_read ? classify(out->expression) : UNREADABLE;
	out->cfa_offset = out->whereabouts == AT_CFA_OFFSET ? (int64_t)out->expression.ops[1].number : 0;
}

static bool is_unmentioned(const struct cfi_column *column)
{
	return column->whereabouts == UNDEFINED || column->whereabouts == UNCHANGED;
}

static bool is_near_slot(const struct cfi_column *column)
{
	return column->cfa_offset < 0 && column->cfa_offset >= INT16_MIN;
}

struct rule row_to_rule(Dwarf_Frame *row, const struct architecture *arch)
{
	bool is_signal;
	int return_number = dwarf_frame_info(row, NULL, NULL, &is_signal);
	struct cfi_column pc, sp, fp;
	read_column(row, return_number, &pc);
	if (pc.whereabouts == UNDEFINED)
		return (struct rule){ .kind = RULE_ROOT };
	// On arm64, glibc's CFI for _dl_runtime_resolve leaves out of the frame what the PLT has pushed, so
	// it gives the caller a wrong stack pointer. It shows in a return address that lies above the frame.
	if (arch->link && !is_signal && pc.whereabouts == AT_CFA_OFFSET && pc.cfa_offset == arch->word_size)
		return (struct rule){ .kind = RULE_NO_CFI };
	read_column(row, arch->sp, &sp);
	read_column(row, arch->fp, &fp);

	struct expression cfa;
	bool cfa_fits = !dwarf_frame_cfa(row, &cfa.ops, &cfa.count) && cfa.count == 1 &&
			cfa.ops->atom == DW_OP_bregx && cfa.ops->number2 <= LARGEST_CFA_OFFSET &&
			(cfa.ops->number == arch->sp || cfa.ops->number == arch->fp);
	bool is_in_link = arch->link && return_number == arch->link && pc.whereabouts == UNCHANGED;
	if (is_signal || !cfa_fits || !(is_near_slot(&pc) || is_in_link) ||
	    !(is_near_slot(&fp) || is_unmentioned(&fp)) || !(sp.whereabouts == IS_CFA || is_unmentioned(&sp)))
		return (struct rule){ .kind = RULE_GENERAL,
				      .follows_no_call = is_signal,
				      .return_offset = is_in_link ? 0 : OFFSET_IN_ROW };
	return (struct rule){
		.kind = cfa.ops->number == arch->sp ? RULE_FROM_SP : RULE_FROM_FP,
		.cfa_offset = (int)cfa.ops->number2,
		.return_offset = (int16_t)pc.cfa_offset,
		.fp_offset = (int16_t)fp.cfa_offset,
	};
}

// One frame, with what its row says about it as a whole.
struct callee {
	Dwarf_Frame *row;
	const struct register_state *frame;
	const struct dump *dump;
	uint64_t cfa;
	bool is_signal;
};

// Compilers leave a register's rule standing after the epilogue has popped it. The slot then lies below
// the stack pointer or, if it is reckoned from a frame pointer that has been popped too, outside the frame.
static bool is_popped(const struct callee *callee, const struct cfi_column *column, uint64_t slot)
{
	if (callee->frame->is_return || callee->is_signal)
		return false;
	return slot < callee->frame->registers[callee->dump->arch->sp] ||
	       (column->whereabouts == AT_EXPRESSION && slot >= callee->cfa);
}

static enum step_result recover(const struct callee *callee, int number, const struct cfi_column *column,
				bool may_be_popped, uint64_t *out)
{
	if (column->whereabouts == UNREADABLE)
		return STEP_FAILED;
	if (!is_unmentioned(column)) {
		enum step_result status = expression_evaluate(column->expression, callee->frame, callee->dump,
							      &callee->cfa, out);
		if (status != STEP_OK || column->whereabouts == IS_CFA ||
		    column->whereabouts == IS_EXPRESSION)
			return status;
		if (!may_be_popped || !is_popped(callee, column, *out))
			return dump_read(callee->dump, *out, out);
	}
	if (!frame_knows(callee->frame, number))
		return STEP_NEEDS_REGISTER;
	*out = callee->frame->registers[number];
	return STEP_OK;
}

static enum step_result recover_pc(const struct callee *callee, int return_number,
				   struct register_state *caller)
{
	const struct architecture *arch = callee->dump->arch;
	struct cfi_column column;
	read_column(callee->row, return_number, &column);
	if (column.whereabouts == UNCHANGED && (callee->frame->is_return || return_number == arch->pc))
		return STEP_FAILED;
	uint64_t pc = 0;
	enum step_result status = recover(callee, return_number, &column, false, &pc);
	frame_set(caller, arch->pc, pc & callee->dump->code_mask);
	return status;
}

static enum step_result recover_sp(const struct callee *callee, struct register_state *caller)
{
	unsigned sp = callee->dump->arch->sp;
	struct cfi_column column;
	read_column(callee->row, (int)sp, &column);
	frame_set(caller, sp, callee->cfa);
	if (!is_unmentioned(&column) && column.whereabouts != IS_CFA)
		return recover(callee, (int)sp, &column, false, &caller->registers[sp]);
	return callee->cfa >= callee->frame->registers[sp] + callee->frame->is_return ? STEP_OK : STEP_FAILED;
}

enum step_result row_step(Dwarf_Frame *row, const struct dump *dump, struct register_state *frame)
{
	struct callee callee = { .row = row, .frame = frame, .dump = dump };
	int return_number = dwarf_frame_info(row, NULL, NULL, &callee.is_signal);
	struct expression cfa;
	if (dwarf_frame_cfa(row, &cfa.ops, &cfa.count))
		return STEP_FAILED;
	struct register_state caller = { .is_return = !callee.is_signal };
	enum step_result status = expression_evaluate(cfa, frame, dump, NULL, &callee.cfa);
	if (status == STEP_OK)
		status = recover_sp(&callee, &caller);
	if (status == STEP_OK)
		status = recover_pc(&callee, return_number, &caller);
	if (status != STEP_OK)
		return status;

	for (int number = 0; number < dump->arch->register_count; number++) {
		if (frame_knows(&caller, number))
			continue;
		struct cfi_column column;
		read_column(row, number, &column);
		uint64_t value;
		if (recover(&callee, number, &column, true, &value) == STEP_OK)
			frame_set(&caller, number, value);
	}
	*frame = caller;
	return STEP_OK;
}
