// A row is all that CFI says about one address, as libdw holds it.
#pragma once

#include <elfutils/libdw.h>

#include "unwind/worker/rule.h"

struct rule row_to_rule(Dwarf_Frame *row, const struct architecture *arch);

// The general path: turns the frame into its caller's by any row, and restores every register that it can.
// On failure the frame is unchanged.
enum step_result row_step(Dwarf_Frame *row, const struct dump *dump, struct register_state *frame);
