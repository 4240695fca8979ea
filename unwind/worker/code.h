// Answers two questions about a module by reading its machine code: how a function will return, and where
// a call can lead. The answers depend on the file alone. Addresses are the file's own.
#pragma once

#include "unwind/worker/image.h"
#include "unwind/worker/rule.h"

// What an indirect jump is taken for.
enum jump_reading {
	JUMP_LEAVES, // A tail call.
	JUMP_STAYS,  // A computed jump, for which the code that follows it is as good as any of its targets.
	JUMP_READING_COUNT,
};

// Follows the code from `pc` to a return, and works out from that where the frame ends.
// The rule is RULE_NO_CFI if there is no way to follow.
struct rule code_find_way_out(const struct unwind_module *image, uint64_t pc, bool is_return,
			      enum jump_reading reading);

struct code_region {
	struct address_range code;
	int64_t least_frame_size; // How far the stack pointer has sunk since the call, at least.
};

// What may be running while one return address is the newest on the stack. All zeros is "nothing".
struct reach {
	bool is_open; // It may be anything, because of an indirect call or jump.
	ARRAY(struct code_region) stretches;
};

// Follows the call that ends at `return_address`, if one does, through all jumps but into no further call.
struct reach code_find_reach(const struct unwind_module *image, uint64_t return_address);
