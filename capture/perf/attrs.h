// Says what each event asks the kernel for.
#pragma once

#include "capture/plan.h"

// What holds for all the events of a recording.
struct attr_settings {
	clockid_t clock;
	bool may_sample_kernel;
	bool defers;    // Frame-pointer chains are walked on the return to user mode.
	bool maps_data; // Mappings that are not executable are recorded too.
};

// Leaves out what depends on the target: inheritance, and how the event is switched on.
struct perf_event_attr attr_for_member(const struct attr_settings *settings, const struct data_source *source,
				       const struct member *member, uint32_t default_dump_bytes);
