#include "common/perf/note.h"
#include "common/stream/periods.h"
#include "unwind/filters/filter.h"

struct boundary_filter {
	struct filter filter;
	const struct recording *recording;
	struct periods periods;
};

static void boundary_write(struct filter *filter, const struct record *record, uint64_t time)
{
	struct boundary_filter *self = (struct boundary_filter *)filter;
	Note note = UNSPOOL__NOTE__INIT;
	if (periods_advance(&self->periods, time, &note.time)) {
		Unspool__Boundary boundary = UNSPOOL__BOUNDARY__INIT;
		note.has_time = true;
		note.body_case = UNSPOOL__NOTE__BODY_BOUNDARY;
		note.boundary = &boundary;
		SCOPED_BUFFER struct buffer encoded = { 0 };
		note_encode(self->recording, &note, &encoded);
		filter_pass_buffer(filter, &encoded, note.time);
	}
	filter_pass(filter, record, time);
}

static void boundary_finish(struct filter *filter)
{
	free(filter);
}

struct filter *boundary_filter_create(const struct recording *recording, uint64_t period_ns,
				      struct filter *next)
{
	if (!period_ns)
		return next;
	struct boundary_filter *self = xcalloc(1, sizeof(*self));
	*self = (struct boundary_filter){ { boundary_write, boundary_finish, next },
					  recording,
					  { period_ns } };
	return &self->filter;
}
