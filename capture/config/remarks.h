// What there is to tell the user about a config that could be read. All zeros is nothing.
#pragma once

#include "capture/plan.h"
#include "common/base/intern.h"

struct remarks {
	owned_text_list warnings;
	struct intern skipped; // The fields, sources and ftrace events that have no effect, each once.
};

void remarks_deinit(struct remarks *remarks);
#define remarks_warn(remarks, ...) ARRAY_PUSH(&(remarks)->warnings, xasprintf(__VA_ARGS__))
__attribute__((format(printf, 2, 3))) void remarks_skip(struct remarks *remarks, const char *format, ...);

// Logs each warning, and one notice for all that was skipped.
void remarks_log(const struct remarks *remarks, const char *file_name);
