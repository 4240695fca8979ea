// Reads from the stack of a wake-up what caused it.
#pragma once

#include "common/model/sample.h"
#include "common/profile/tables.h"

struct waker {
	// Every wake-up ends in the same few functions, so this is the innermost one outside the kernel,
	// the standard libraries and the Python interpreter or, for want of one, the innermost that is not
	// about waking or tracing. "" if unknown.
	const char *function;
	bool is_interrupt; // The task that was running had nothing to do with it.
};

struct waker waker_of(const struct tables *tables, const struct wait *wait);

// Tells by its name a function that is no more the program's own than the C library's are, although it is
// inlined or linked into the program: a mutex's unlock in C++ or Rust, or part of a static C library.
bool function_is_of_standard_library(const char *function);
