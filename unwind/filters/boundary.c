#include "common/stream/rotation.h"
#include "unwind/filters/filter.h"

struct boundary_filter {
	struct filter filter;
	struct rotation rotation;
};

static void boundary_write(struct filter *filter, struct item *item)
{
	struct rotation *rotation = &((struct boundary_filter *)filter)->rotation;
	struct item boundary;
	if (item->kind == ITEM_ROUND)
		rotation_heed_signal(rotation);
	if (item_is_note(item, UNSPOOL__NOTE__BODY_BOUNDARY))
		return;
	if (rotation_cuts_before(rotation, item->time, &boundary))
		filter_pass(filter, &boundary);
	filter_pass(filter, item);
}

static void boundary_finish(struct filter *filter)
{
	free(filter);
}

struct filter *boundary_filter_create(uint64_t period_ns, struct filter *next)
{
	if (!period_ns)
		return next;
	const struct filter filter = { boundary_write, boundary_finish, next };
	return &NEW(struct boundary_filter, filter, { period_ns })->filter;
}
