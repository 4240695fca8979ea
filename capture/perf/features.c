#include "capture/perf/features.h"

#include <errno.h>

#include "common/base/log.h"
#include "common/base/memory.h"
#include "common/stream/warnings.h"
#include "common/system/perf_access.h"

enum optional_feature { DEFERRAL, INHERITED_READS, LOSS_COUNTER, BUILD_IDS, KERNEL_SYMBOLS, VECTOR_LENGTH };

static const struct {
	const char *name;
	const char *warning; // If the user loses something that was asked for.
} features[] = {
	[DEFERRAL] = { "defer_callchain (deferred call chains)" },
	[INHERITED_READS] = { "inherit with PERF_SAMPLE_READ",
			      "samples will carry no counts: before Linux 6.12 a group can be read only with -a, -C, -G or -t" },
	[LOSS_COUNTER] = { "PERF_FORMAT_LOST (counting losses that no LOST record reports)" },
	[BUILD_IDS] = { "build_id (build ids in mappings)" },
	[KERNEL_SYMBOLS] = { "ksymbol (names of BPF programs)" },
	[VECTOR_LENGTH] = { "the register VG (the length of SVE vectors)" },
};

static struct perf_event_attr without(const struct perf_event_attr *attr, uint32_t dropped)
{
	struct perf_event_attr rest = *attr;
	if (dropped >> DEFERRAL & 1) {
		attr_set_flag(&rest, ATTR_DEFER_CALLCHAIN, false);
		attr_set_flag(&rest, ATTR_DEFER_OUTPUT, false);
		rest.bpf_event = false; // It is asked for only to get deferred chains.
	}
	if (dropped >> INHERITED_READS & 1 && rest.inherit)
		rest.sample_type &= ~(uint64_t)PERF_SAMPLE_READ;
	if (dropped >> LOSS_COUNTER & 1)
		rest.read_format &= ~READ_FORMAT_LOST;
	if (dropped >> BUILD_IDS & 1)
		attr_set_flag(&rest, ATTR_BUILD_ID, false);
	if (dropped >> KERNEL_SYMBOLS & 1)
		rest.ksymbol = false;
	if (dropped >> VECTOR_LENGTH & 1)
		rest.sample_regs_user &= ~ARM64_VECTOR_LENGTH_BIT;
	return rest;
}

static int open_at(const struct perf_event_attr *attr, struct open_args args)
{
	return perf_event_open(attr, args.pid, args.cpu, args.group_fd, args.flags);
}

static bool opens_without(const struct perf_event_attr *attr, uint32_t dropped, struct open_args args)
{
	struct perf_event_attr rest = without(attr, dropped);
	SCOPED_FD int fd = open_at(&rest, args);
	return fd >= 0;
}

// EINVAL does not say what is wrong, so each feature is tried alone.
static bool detect_missing_features(struct missing_features *missing, const struct perf_event_attr *attr,
				    struct open_args args)
{
	if (!opens_without(attr, UINT32_MAX, args))
		return false;
	for (size_t i = 0; i < COUNT_OF(features); i++) {
		if (opens_without(attr, ~(1U << i), args) || errno != EINVAL)
			continue;
		missing->features |= 1U << i;
		log_detail("switched off %s, which this kernel refuses", features[i].name);
		if (features[i].warning)
			warning_raise(WARNING_NO_COUNTS, "%s", features[i].warning);
	}
	return true;
}

int open_with_fallbacks(struct missing_features *missing, struct perf_event_attr *attr, struct open_args args)
{
	*attr = without(attr, missing->features);
	int fd = open_at(attr, args);
	if (fd >= 0 || errno != EINVAL || !detect_missing_features(missing, attr, args))
		return fd;
	*attr = without(attr, missing->features);
	return open_at(attr, args);
}
