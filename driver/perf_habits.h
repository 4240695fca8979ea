// What people who are used to perf type. Where the meaning is plain it is accepted, and otherwise the error
// names our equivalent.
#pragma once

#include "common/cli/options.h"

enum perf_command { PERF_REPORT, PERF_ANNOTATE, PERF_SCRIPT };

// Returns the arguments with perf's options spelt as ours, up to a NULL; or NULL on failure.
char **translate_perf_options(enum perf_command command, char **argv, struct error *err);

// What to do instead of a subcommand that only perf has, or NULL.
const char *perf_command_advice(const char *name);
