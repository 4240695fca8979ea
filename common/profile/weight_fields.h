// The field that --weight names, in each event of a recording.
#pragma once

#include "common/perf/tracepoints.h"

// Fails if no event has the field, or one has it as something other than a number. `fields`, unless it is
// NULL, has a place for each event, and gets a size of 0 for those without the field.
bool weight_fields_find(const struct recording *recording, const char *name, struct tracepoint_field *fields,
			struct error *err);
