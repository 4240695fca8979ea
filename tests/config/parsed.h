// Parses a config in memory and describes the result as text, so that a test can compare all of it.
#pragma once

#include "capture/config/config.h"
#include "tests/support/shell.h"

// Wraps the fields of a perf_event_config. They start on line 2.
#define PERF_SOURCE(fields) \
	"data_sources { config { name: \"linux.perf\" perf_event_config {\n" fields "\n} } }\n"

struct parsed_config {
	const char *plan;     // A line for each source and one for the settings. Defaults are left out.
	const char *warnings; // A line each.
	const char *skipped;  // Separated by commas.
	const char *error;    // Empty on success.
	enum exit_status status;
};

// The file is called "c".
struct parsed_config parse(const char *text);
struct parsed_config parse_bytes(const char *text, size_t size);
