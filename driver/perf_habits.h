// What people who are used to perf type. Where the meaning is plain it is accepted, and otherwise the error
// names our equivalent.
#pragma once

#include "common/cli/options.h"

// For the options of perf report, annotate and script.
option_translator translate_perf_report, translate_perf_annotate, translate_perf_script;

// What to do instead of a subcommand that only perf has, or NULL.
const char *perf_command_advice(const char *name);
