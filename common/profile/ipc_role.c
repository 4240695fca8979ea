#include "common/profile/ipc_role.h"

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

static enum ipc_role role_if(bool is_cycles, bool is_instructions)
{
	return is_cycles ? IPC_CYCLES : is_instructions ? IPC_INSTRUCTIONS : IPC_NONE;
}

enum ipc_role event_ipc_role(const struct recording *recording, const struct event *event)
{
	uint64_t code = event->attr.config;
	if (event->attr.type == PERF_TYPE_HARDWARE) // The upper half may name the PMU.
		return role_if((uint32_t)code == PERF_COUNT_HW_CPU_CYCLES,
			       (uint32_t)code == PERF_COUNT_HW_INSTRUCTIONS);
	enum arch arch = recording_arch(recording);
	if (arch == ARCH_OTHER || !is_raw_event_of_core(recording, event))
		return IPC_NONE;
	if (arch == ARCH_ARM64)
		return role_if(code == ARM64_CYCLES, code == ARM64_INSTRUCTIONS);
	return role_if(code == INTEL_CYCLES || code == AMD_CYCLES, code == X86_INSTRUCTIONS);
}
