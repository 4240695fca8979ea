// Reads a Perfetto TraceConfig in text format, in Perfetto's dialect or protoc's.
#pragma once

#include "capture/config/diagnostics.h"
#include "common/base/error.h"

enum { CONFIG_MAX_BYTES = 1 << 20, CONFIG_MAX_SOURCES = 256 };

// Adds the config's sources and settings to the plan, and logs warnings about likely mistakes.
// The path "-" is standard input. An error gives file, line and column, and has kind ERROR_MISUSE.
// An invalid source is left out with a warning, unless that leaves none.
bool config_load(const char *path, struct plan *plan, struct error *err);

// The same for untrusted text in memory, logging nothing. After a failure the plan is only fit to deinit.
bool config_parse(const char *file_name, const char *text, size_t size, struct plan *plan,
		  struct diagnostics *diagnostics, struct error *err);
