// The second opinion: takes steps with libunwind's remote API, which reads .eh_frame by itself.
// libunwind is built for one architecture, that of this program.
#pragma once

#include "unwind/worker/rule_cache.h"

struct libunwind;

// ARCH_OTHER if this host's is not one of ours.
enum arch libunwind_arch(void);

struct libunwind *libunwind_create(void);
void libunwind_destroy(struct libunwind *libunwind);

// Turns the frame into its caller's; on failure it is unchanged. Code that only .debug_frame describes,
// which that API cannot be given, goes by the general path.
enum step_result libunwind_step(struct libunwind *libunwind, struct rule_cache *cache,
				struct module_address where, const struct dump *dump,
				struct register_state *frame);
