// Reads a Perfetto TraceConfig in text format, in Perfetto's dialect or protoc's.
#pragma once

#include "capture/plan.h"

// Adds the config's sources and settings to the plan, and logs warnings about likely mistakes.
// The path "-" is standard input. An error gives file, line and column, and has status EXIT_MISUSE.
bool config_load(const char *path, struct plan *plan, struct error *err);
