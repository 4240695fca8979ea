#include "common/profile/weight_fields.h"

#include "common/base/error.h"

bool weight_fields_find(const struct recording *recording, const char *name, struct tracepoint_field *fields,
			struct error *err)
{
	struct tracepoints *tracepoints = tracepoints_create(recording);
	bool is_usable = tracepoints_check_field(tracepoints, recording, name, "samples, period", err);
	ARRAY_EACH (event, &recording->events) {
		struct tracepoint_field field = tracepoints_field(tracepoints, event, name);
		if (is_usable && event_has_fields(event) && field.size && !field.is_number)
			is_usable = fail_misuse(err, "the field %s of %s is not a number", name, event->name);
		if (fields)
			fields[event->index] = field;
	}
	tracepoints_destroy(tracepoints);
	return is_usable || error_prefix(err, "--weight");
}
