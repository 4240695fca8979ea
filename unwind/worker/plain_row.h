// A short cut from .eh_frame to a rule. libdw keeps every entry that it has read in a search tree and builds
// whole rows, which is dear for a large program. Nearly all compiled code needs only three columns
// and a few instructions, and this follows just those.
#pragma once

#include "common/elf/fde_index.h"
#include "unwind/worker/rule.h"

// Gives the rule that row_to_rule would, if that is a RULE_FROM_SP or RULE_FROM_FP. Returns false for any
// other, and wherever the CFI is unusual or damaged: libdw then decides.
bool plain_row_to_rule(const struct fde_index *functions, const struct architecture *arch, uint64_t address,
		       struct rule *out);
