// Reads from the stack of a wake-up what caused it.
#pragma once

#include "common/profile/tables.h"

struct waker {
	// Every wake-up ends in the same few functions, so this is the innermost one outside the kernel and
	// the C library or, for want of one, the innermost that is not about waking or tracing. "" if
	// unknown.
	const char *function;
	bool is_interrupt; // The task that was running had nothing to do with it.
};

struct waker waker_of(const struct tables *tables, uint32_t stack);
