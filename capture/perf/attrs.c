#include "capture/perf/attrs.h"

#include <sys/auxv.h>

#include "capture/perf/registers.h"

// With a fixed period, asking an event that the kernel counts in software for the PERIOD field would make
// every hit a sample.
static bool may_sample_period(const struct member *member)
{
	return member->period <= 1 || member_is_clock(member) || member->is_on_core;
}

// On arm64 a leaf's caller is only in the link register, which the kernel's walk does not look at. Frames
// that hold SVE vectors are sized by the vector length, which the kernel gives only for the events of the
// CPU's own PMU.
static uint64_t extra_registers(const struct member *member, enum call_graph_mode user_stacks)
{
#ifdef __aarch64__
	if (user_stacks == CALL_GRAPH_FRAME_POINTER)
		return ARM64_LINK_REGISTER_BIT;
	if (user_stacks == CALL_GRAPH_DWARF && member->is_on_core && getauxval(AT_HWCAP) & HWCAP_SVE)
		return ARM64_VECTOR_LENGTH_BIT;
#endif
	(void)member, (void)user_stacks;
	return 0;
}

static void ask_for_stacks(const struct attr_settings *settings, const struct data_source *source,
			   const struct member *member, uint32_t default_dump_bytes,
			   struct perf_event_attr *attr)
{
	enum call_graph_mode user_stacks = member_user_stacks(source, member);
	bool kernel_frames = member->call_graph.mode ? user_stacks != CALL_GRAPH_NONE : source->kernel_frames;
	if (user_stacks == CALL_GRAPH_NONE && !kernel_frames)
		return;
	attr->sample_type |= PERF_SAMPLE_CALLCHAIN;
	attr->exclude_callchain_kernel = !kernel_frames || !settings->may_sample_kernel;
	attr->exclude_callchain_user = user_stacks != CALL_GRAPH_FRAME_POINTER;
	if (user_stacks == CALL_GRAPH_DWARF) {
		attr->sample_type |= PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER;
		attr->sample_regs_user = USER_REGISTERS;
		attr->sample_stack_user = source->bpf.most_bytes ? 0 : member->call_graph.dump_bytes ?: default_dump_bytes;
	}
	attr->sample_regs_user |= extra_registers(member, user_stacks);
	if (attr->sample_regs_user)
		attr->sample_type |= PERF_SAMPLE_REGS_USER;
	// The deferred frames come when the thread returns to user mode, which after a sleep may be too late.
	if (user_stacks == CALL_GRAPH_FRAME_POINTER && settings->defers && member_triggers(member) &&
	    !member_is_scheduling(member))
		attr_set_flag(attr, ATTR_DEFER_CALLCHAIN, true);
}

static void ask_for_sideband(const struct attr_settings *settings, struct perf_event_attr *attr)
{
	attr->mmap = attr->mmap2 = attr->comm = attr->comm_exec = attr->task = true;
	attr->mmap_data = settings->maps_data;
	attr->ksymbol = settings->may_sample_kernel;
	attr_set_flag(attr, ATTR_BUILD_ID, true);
}

struct perf_event_attr attr_for_member(const struct attr_settings *settings, const struct data_source *source,
				       const struct member *member, uint32_t default_dump_bytes)
{
	struct perf_event_attr attr = member->attr;
	attr.size = PERF_ATTR_SIZE_VER5;
	attr.pinned &= member == source->members.items;
	attr.sample_id_all = true;
	attr.use_clockid = true;
	attr.clockid = settings->clock;
	attr.freq = member->frequency != 0;
	attr.sample_period = member->frequency ?: member->period;
	attr.sample_type = PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME |
			   PERF_SAMPLE_CPU;
	attr.read_format = PERF_FORMAT_ID;
	if (source_reads_counts(source))
		attr.read_format |= PERF_FORMAT_GROUP;
	// The times reveal multiplexing, and a CPU that went offline. A group would repeat them in every
	// sample, so one of software events goes without.
	if (source_has_hardware(source) || !source_reads_counts(source))
		attr.read_format |= PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING;
	if (source->role == ROLE_POLLED)
		return attr;
	attr.read_format |= READ_FORMAT_LOST;
	if (source->role == ROLE_SIDEBAND) {
		ask_for_sideband(settings, &attr);
		return attr;
	}
	if (attr.read_format & PERF_FORMAT_GROUP)
		attr.sample_type |= PERF_SAMPLE_READ;
	if (may_sample_period(member))
		attr.sample_type |= PERF_SAMPLE_PERIOD;
	if (attr.type == PERF_TYPE_TRACEPOINT)
		attr.sample_type |= PERF_SAMPLE_RAW;
	attr.context_switch = source->records_switches;
	ask_for_stacks(settings, source, member, default_dump_bytes, &attr);
	return attr;
}
