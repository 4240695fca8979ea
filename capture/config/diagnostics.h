// What there is to tell the user about a config that could be read. All zeros is nothing.
#pragma once

#include "capture/plan.h"
#include "common/base/intern.h"

struct diagnostics {
	owned_text_list warnings;
	struct intern skipped; // The fields, sources and ftrace events that have no effect, each once.
};

void diagnostics_deinit(struct diagnostics *diagnostics);
#define diagnostics_warn(diagnostics, ...) ARRAY_PUSH(&(diagnostics)->warnings, xasprintf(__VA_ARGS__))
__attribute__((format(printf, 2, 3))) void diagnostics_skip(struct diagnostics *diagnostics,
							    const char *format, ...);

// Logs each warning, and one notice for all that was skipped.
void diagnostics_log(const struct diagnostics *diagnostics, const char *file_name);
