// Finds the routine at which the kernel starts a program or its interpreter. It has no caller, but its CFI,
// if it has any, often does not say so.
#pragma once

#include "unwind/worker/image.h"

// The range is empty for a library, even one whose header names an entry point.
struct address_range entry_routine_of(const struct unwind_module *image);
