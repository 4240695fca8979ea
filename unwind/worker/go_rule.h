// Makes rules for Go's functions from the frame sizes in its pclntab, which even a stripped program has.
#pragma once

#include "common/elf/pclntab.h"
#include "unwind/worker/rule.h"

// Fails outside Go's functions. `pc` is an address of the file.
bool go_rule_compile(const struct pclntab *table, const struct architecture *arch, uint64_t pc,
		     bool is_return, struct rule *out);
