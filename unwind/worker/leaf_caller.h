// The kernel's walk by frame pointers finds return addresses in frame records. On arm64 a function that makes
// no calls has no record, nor has any other until its prologue is through. Its return address is then in the
// link register alone, and the kernel's chain lacks its caller.
#pragma once

#include "unwind/worker/rule_cache.h"

// Whether that is so at an interrupted instruction.
bool is_caller_only_in_link(struct rule_cache *cache, struct module_address where);
