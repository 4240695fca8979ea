#include "report/hardware_events.h"

#include "common/base/text.h"
#include "common/perf/features.h"

// arm64's codes are architectural. On x86, Intel and AMD differ only for cycles.
enum {
	ARM64_CYCLES = 0x11,
	ARM64_INSTRUCTIONS = 0x08,
	INTEL_CYCLES = 0x3c,
	AMD_CYCLES = 0x76,
	X86_INSTRUCTIONS = 0xc0,
};

static bool is_raw_event_of_core(const struct recording *recording, const struct event *event)
{
	struct cursor in = feature_cursor(recording, FEATURE_PMU_MAPPINGS);
	for (uint32_t left = cursor_u32(&in); left && !in.overrun; left--) {
		uint32_t type = cursor_u32(&in);
		const char *name = feature_take_string(&in);
		if (type == event->attr.type && (starts_with(name, "armv") || starts_with(name, "cpu")))
			return true;
	}
	return event->attr.type == PERF_TYPE_RAW;
}

static bool is_one_of(const struct recording *recording, const struct event *event, uint32_t generic,
		      uint64_t arm64, uint64_t intel, uint64_t amd)
{
	uint64_t config = event->attr.config;
	if (event->attr.type == PERF_TYPE_HARDWARE)
		return (uint32_t)config == generic; // The upper half may name the PMU.
	if (!is_raw_event_of_core(recording, event))
		return false;
	enum arch arch = recording_arch(recording);
	return arch == ARCH_ARM64 ? config == arm64
				  : arch != ARCH_OTHER && (config == intel || config == amd);
}

bool event_counts_cycles(const struct recording *recording, const struct event *event)
{
	return is_one_of(recording, event, PERF_COUNT_HW_CPU_CYCLES, ARM64_CYCLES, INTEL_CYCLES, AMD_CYCLES);
}

bool event_counts_instructions(const struct recording *recording, const struct event *event)
{
	return is_one_of(recording, event, PERF_COUNT_HW_INSTRUCTIONS, ARM64_INSTRUCTIONS, X86_INSTRUCTIONS,
			 X86_INSTRUCTIONS);
}
