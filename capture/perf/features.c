#include "capture/perf/features.h"

#include <errno.h>

#include "common/base/log.h"
#include "common/base/memory.h"
#include "common/system/perf_access.h"

static void drop_deferral(struct perf_event_attr *attr)
{
	attr_set_flag(attr, ATTR_DEFER_CALLCHAIN, false);
	attr_set_flag(attr, ATTR_DEFER_OUTPUT, false);
	attr->bpf_event = false; // It is asked for only to get deferred chains.
}

static void drop_inherited_reads(struct perf_event_attr *attr)
{
	if (attr->inherit)
		attr->sample_type &= ~(uint64_t)PERF_SAMPLE_READ;
}

static void drop_loss_counter(struct perf_event_attr *attr)
{
	attr->read_format &= ~READ_FORMAT_LOST;
}

static void drop_build_ids(struct perf_event_attr *attr)
{
	attr_set_flag(attr, ATTR_BUILD_ID, false);
}

static void drop_kernel_symbols(struct perf_event_attr *attr)
{
	attr->ksymbol = false;
}

static const struct {
	const char *name;
	void (*drop)(struct perf_event_attr *attr);
	const char *warning; // If the user loses something that was asked for.
} features[] = {
	{ "defer_callchain (deferred call chains)", drop_deferral },
	{ "inherit with PERF_SAMPLE_READ", drop_inherited_reads,
	  "samples will carry no counts: before Linux 6.12 a group can be read only with -a, -C, -G or -t" },
	{ "PERF_FORMAT_LOST (counting losses that no ring tells of)", drop_loss_counter },
	{ "build_id (build ids in mappings)", drop_build_ids },
	{ "ksymbol (names of BPF programs)", drop_kernel_symbols },
};

static struct perf_event_attr without(const struct perf_event_attr *attr, uint32_t dropped)
{
	struct perf_event_attr rest = *attr;
	for (size_t i = 0; i < COUNT_OF(features); i++)
		if (dropped >> i & 1)
			features[i].drop(&rest);
	return rest;
}

static int open_at(const struct perf_event_attr *attr, struct event_place place)
{
	return perf_event_open(attr, place.pid, place.cpu, place.group_fd, place.flags);
}

static bool opens_without(const struct perf_event_attr *attr, uint32_t dropped, struct event_place place)
{
	struct perf_event_attr rest = without(attr, dropped);
	SCOPED_FD int fd = open_at(&rest, place);
	return fd >= 0;
}

// EINVAL does not say what is wrong, so each feature is tried alone.
static bool find_refused(struct refusals *refusals, const struct perf_event_attr *attr,
			 struct event_place place)
{
	if (!opens_without(attr, UINT32_MAX, place))
		return false;
	for (size_t i = 0; i < COUNT_OF(features); i++) {
		if (opens_without(attr, ~(1U << i), place) || errno != EINVAL)
			continue;
		refusals->features |= 1U << i;
		log_detail("switched off %s, which this kernel refuses", features[i].name);
		if (features[i].warning)
			log_warning("%s", features[i].warning);
	}
	return true;
}

int open_with_fallbacks(struct refusals *refusals, struct perf_event_attr *attr, struct event_place place)
{
	*attr = without(attr, refusals->features);
	int fd = open_at(attr, place);
	if (fd >= 0 || errno != EINVAL || !find_refused(refusals, attr, place))
		return fd;
	*attr = without(attr, refusals->features);
	return open_at(attr, place);
}
