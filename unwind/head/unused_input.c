#include "unwind/head/unused_input.h"

#include "common/stream/warnings.h"

#define MEMORY_FIELDS                                                                \
	(PERF_SAMPLE_DATA_SRC | PERF_SAMPLE_PHYS_ADDR | PERF_SAMPLE_DATA_PAGE_SIZE | \
	 PERF_SAMPLE_CODE_PAGE_SIZE)
#define KNOWN_FIELDS (2 * (uint64_t)PERF_SAMPLE_WEIGHT_STRUCT - 1)

static uint64_t unused_fields(const struct event *event)
{
	uint64_t fields = event->attr.sample_type;
	// perf record --call-graph dwarf also asks for the data source, without being told to.
	if (event_has_dumps(event))
		fields &= ~(uint64_t)(PERF_SAMPLE_REGS_USER | PERF_SAMPLE_DATA_SRC);
	else if (event_has_lbr_stacks(event))
		fields &= ~(uint64_t)PERF_SAMPLE_BRANCH_STACK;
	if (event->attr.sample_regs_user == ARM64_LINK_REGISTER_BIT)
		fields &= ~(uint64_t)PERF_SAMPLE_REGS_USER;
	// That of a tracepoint is printed, and that of the others is all zeros unless they have one of their
	// own.
	if (event->attr.type < PERF_TYPE_MAX &&
	    (!event_is_software(event, PERF_COUNT_SW_BPF_OUTPUT) || event_has_off_cpu_payload(event)))
		fields &= ~(uint64_t)PERF_SAMPLE_RAW;
	return event_is_profiled(event) ? fields : 0;
}

void unused_input_check_events(const struct recording *input)
{
	static const struct {
		uint64_t fields;
		const char *name;
	} parts[] = {
		{ PERF_SAMPLE_BRANCH_STACK, "branch records" },
		{ PERF_SAMPLE_AUX, "pieces of hardware trace" },
		{ PERF_SAMPLE_WEIGHT | PERF_SAMPLE_WEIGHT_STRUCT, "latency weights" },
		{ MEMORY_FIELDS, "details of memory accesses" },
		{ PERF_SAMPLE_TRANSACTION, "transaction flags" },
		{ PERF_SAMPLE_REGS_USER | PERF_SAMPLE_REGS_INTR, "register values" },
		{ PERF_SAMPLE_CGROUP, "cgroups" },
		{ PERF_SAMPLE_RAW, "raw payloads" },
	};
	if (input->kind != STREAM_FOREIGN)
		return;
	uint64_t unused = 0;
	ARRAY_EACH (event, &input->events)
		unused |= unused_fields(event);
	SCOPED_BUFFER struct buffer list = { 0 };
	for (size_t i = 0; i < COUNT_OF(parts); i++)
		if (unused & parts[i].fields)
			buffer_printf(&list, "%s%s", list.size ? ", " : "", parts[i].name);
	if (list.size)
		warning_raise(
			WARNING_INPUT_UNUSED,
			"the profile does not use these parts of the samples, which only perf.data output keeps: %s",
			buffer_text(&list));
	if (unused & ~KNOWN_FIELDS)
		warning_raise(
			WARNING_INPUT_UNUSED,
			"the samples have fields that are newer than this release, and may have been misread");
}

void unused_input_check_item(const struct item *item)
{
	if (item->kind == ITEM_OTHER && item->record.type == RECORD_AUXTRACE)
		warning_raise(
			WARNING_INPUT_UNUSED,
			"the input's hardware trace (such as Intel PT or Arm SPE) is not decoded; make samples of it with 'perf inject --itrace=i100usg --strip'");
}
