// A rule says in eight bytes what to do at one address. Nearly every frame needs no more than that.
#pragma once

#include "unwind/worker/frame.h"

struct unwind_module;

enum rule_kind {
	// The canonical frame address (CFA), which is the caller's stack pointer, is a register plus an
	// offset.
	RULE_FROM_SP,
	RULE_FROM_FP,
	RULE_GENERAL,       // The CFI says something that does not fit here.
	RULE_SIGNAL_RETURN, // The interrupted registers lie at the stack pointer plus `cfa_offset`.
	RULE_ROOT,
	RULE_CLONE_RETURN, // The root in the new thread, whose result is 0. Without CFI in the parent.
	RULE_STACK_SWITCH, // As RULE_FROM_SP, or the root of another stack that the function has moved to.
	RULE_NO_CFI,
	RULE_JIT,
	RULE_NO_MODULE,
	RULE_KILLS_WORKERS,
};

enum { LARGEST_CFA_OFFSET = (1 << 24) - 1 };
enum { OFFSET_IN_ROW = -1 }; // Stands in a RULE_GENERAL for an offset that only the row can give.

struct rule {
	unsigned kind : 4;        // enum rule_kind
	bool follows_no_call : 1; // As a return address it was planted.
	bool names_itself : 1; // So the chain holds it as it is, since the byte before is not its function's.
	// It was read from code that ends in an indirect jump, which need not be a tail call.
	bool is_doubtful : 1;
	int cfa_offset : 25;
	int16_t return_offset; // From the CFA; 0 if the address is in the link register.
	int16_t fp_offset;     // From the CFA; 0 if the register is unchanged.
};

_Static_assert(sizeof(struct rule) == sizeof(uint64_t), "a rule is the value of a table entry");

// `pc` is an address of the file. The result depends on the arguments alone.
struct rule rule_compile(struct unwind_module *image, uint64_t pc, bool is_return);

// Whether a thread that stands at `pc`, an address of the file, is in the system call execve.
bool is_in_exec_call(const struct unwind_module *image, uint64_t pc);

// Turns the frame into that of the interrupted instruction.
enum step_result rule_step_signal(struct rule rule, const struct dump *dump, struct register_state *frame);

// Turns the frame into its caller's by a RULE_FROM_SP or RULE_FROM_FP, and forgets all registers but the
// three that those need. On failure the frame is unchanged.
__attribute__((always_inline)) static inline enum step_result
rule_step(struct rule rule, const struct dump *dump, struct register_state *frame)
{
	const struct architecture *arch = dump->arch;
	unsigned base = rule.kind == RULE_FROM_SP ? arch->sp : arch->fp;
	if (!frame_knows(frame, base))
		return STEP_NEEDS_REGISTER;
	uint64_t sp = frame->registers[arch->sp];
	uint64_t cfa = frame->registers[base] + rule.cfa_offset;
	if (cfa < sp + frame->is_return) // Only an interrupted function can be without a frame.
		return STEP_FAILED;

	uint64_t pc = frame->registers[arch->link];
	if (rule.return_offset) {
		enum step_result status = dump_read(dump, cfa + rule.return_offset, &pc);
		if (status != STEP_OK)
			return status;
	} else if (frame->is_return || !frame_knows(frame, arch->link)) {
		return STEP_FAILED;
	}

	frame->known &= REGISTER_BIT(arch->pc) | REGISTER_BIT(arch->sp) | REGISTER_BIT(arch->fp);
	// In an epilogue the CFI still names a slot that has been popped. The register has its value by then.
	if (rule.fp_offset && cfa + rule.fp_offset >= sp) {
		frame->known |= REGISTER_BIT(arch->fp);
		if (dump_read(dump, cfa + rule.fp_offset, &frame->registers[arch->fp]) != STEP_OK)
			frame->known &= ~REGISTER_BIT(arch->fp);
	}
	frame->registers[arch->pc] = pc & dump->code_mask;
	frame->registers[arch->sp] = cfa;
	frame->is_return = true;
	return STEP_OK;
}
