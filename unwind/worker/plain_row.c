#include "unwind/worker/plain_row.h"

#include <dwarf.h>

enum { MOST_REMEMBERED = 4, OPERAND_MASK = 0x3f };

// Offsets are from the CFA, and 0 means that the register is unchanged.
struct plain_row {
	uint64_t cfa_register, cfa_offset;
	int16_t return_offset, fp_offset;
};

struct cfi_machine {
	const struct architecture *arch;
	const struct cie *cie;
	struct plain_row row, initial, remembered[MOST_REMEMBERED];
	size_t remembered_count;
	uint64_t location;
};

// The functions below return false at anything that a plain row cannot hold.

static bool is_followed(const struct cfi_machine *machine, uint64_t column)
{
	return column == machine->cie->return_column || column == machine->arch->fp ||
	       column == machine->arch->sp;
}

static bool set_column(struct cfi_machine *machine, uint64_t column, int16_t return_offset, int16_t fp_offset)
{
	if (column == machine->cie->return_column)
		machine->row.return_offset = return_offset;
	else if (column == machine->arch->fp)
		machine->row.fp_offset = fp_offset;
	return column != machine->arch->sp;
}

static bool save(struct cfi_machine *machine, uint64_t column, uint64_t factored_offset)
{
	int64_t offset = (int64_t)(factored_offset * (uint64_t)machine->cie->data_alignment);
	if (offset >= 0 || offset < INT16_MIN)
		return !is_followed(machine, column);
	return set_column(machine, column, (int16_t)offset, (int16_t)offset);
}

static bool restore(struct cfi_machine *machine, uint64_t column)
{
	return set_column(machine, column, machine->initial.return_offset, machine->initial.fp_offset);
}

static bool advance(struct cfi_machine *machine, uint64_t factored_distance)
{
	machine->location += factored_distance * machine->cie->code_alignment;
	return true;
}

static bool execute(struct cfi_machine *machine, struct cursor *in)
{
	uint8_t byte = cursor_u8(in), operand = byte & OPERAND_MASK;
	uint64_t column;
	switch (byte > OPERAND_MASK ? byte - operand : byte) {
	case DW_CFA_advance_loc:
		return advance(machine, operand);
	case DW_CFA_advance_loc1:
		return advance(machine, cursor_u8(in));
	case DW_CFA_advance_loc2:
		return advance(machine, cursor_u16(in));
	case DW_CFA_advance_loc4:
		return advance(machine, cursor_u32(in));
	case DW_CFA_offset:
		return save(machine, operand, cursor_uleb(in));
	case DW_CFA_offset_extended:
		column = cursor_uleb(in);
		return save(machine, column, cursor_uleb(in));
	case DW_CFA_restore:
		return restore(machine, operand);
	case DW_CFA_restore_extended:
		return restore(machine, cursor_uleb(in));
	case DW_CFA_def_cfa:
		machine->row.cfa_register = cursor_uleb(in);
		machine->row.cfa_offset = cursor_uleb(in);
		return true;
	case DW_CFA_def_cfa_register:
		machine->row.cfa_register = cursor_uleb(in);
		return true;
	case DW_CFA_def_cfa_offset:
		machine->row.cfa_offset = cursor_uleb(in);
		return true;
	case DW_CFA_remember_state:
		if (machine->remembered_count == MOST_REMEMBERED)
			return false;
		machine->remembered[machine->remembered_count++] = machine->row;
		return true;
	case DW_CFA_restore_state:
		if (!machine->remembered_count)
			return false;
		machine->row = machine->remembered[--machine->remembered_count];
		return true;
	case DW_CFA_GNU_args_size:
		cursor_uleb(in);
		return true;
	case DW_CFA_AARCH64_negate_ra_state: // A walk clears the signature of every return address.
		return machine->arch->signs_return_addresses;
	default:
		return byte == DW_CFA_nop;
	}
}

static bool run_until(struct cfi_machine *machine, struct cursor in, uint64_t address)
{
	while (in.left && machine->location <= address)
		if (!execute(machine, &in))
			return false;
	return !in.overrun;
}

bool plain_row_to_rule(const struct fde_index *functions, const struct architecture *arch, uint64_t address,
		       struct rule *out)
{
	struct fde fde;
	if (!fde_index_find(functions, address, &fde) || !fde.cie.is_plain)
		return false;
	struct cfi_machine machine = { arch, &fde.cie, .row.cfa_register = UINT64_MAX };
	if (!run_until(&machine, fde.cie.instructions, UINT64_MAX))
		return false;
	machine.initial = machine.row;
	machine.location = fde.start;
	if (!run_until(&machine, fde.instructions, address))
		return false;

	const struct plain_row *row = &machine.row;
	bool is_in_link = arch->link && fde.cie.return_column == arch->link;
	if ((row->cfa_register != arch->sp && row->cfa_register != arch->fp) ||
	    row->cfa_offset > LARGEST_CFA_OFFSET || !(row->return_offset || is_in_link))
		return false;
	*out = (struct rule){
		.kind = row->cfa_register == arch->sp ? RULE_FROM_SP : RULE_FROM_FP,
		.cfa_offset = (int)row->cfa_offset,
		.return_offset = row->return_offset,
		.fp_offset = row->fp_offset,
	};
	return true;
}
