#include "common/perf/event_names.h"

#include <inttypes.h>
#include <linux/hw_breakpoint.h>

#include "common/perf/features.h"
#include "common/perf/tracing_data.h"

// Each in the order of the kernel's numbers.
static const char *const hardware[] = {
	"cycles",        "instructions", "cache-references",        "cache-misses",           "branches",
	"branch-misses", "bus-cycles",   "stalled-cycles-frontend", "stalled-cycles-backend", "ref-cycles"
};
static const char *const software[] = {
	"cpu-clock",        "task-clock",   "page-faults",  "context-switches",
	"cpu-migrations",   "minor-faults", "major-faults", "alignment-faults",
	"emulation-faults", "dummy",        "bpf-output",   "cgroup-switches"
};
static const char *const caches[] = { "L1-dcache", "L1-icache", "LLC", "dTLB", "iTLB", "branch", "node" };
static const char *const cache_results[][2] = { { "loads", "load-misses" },
						{ "stores", "store-misses" },
						{ "prefetches", "prefetch-misses" } };

static void append_base_name(const struct perf_event_attr *attr, struct buffer *out)
{
	uint64_t config = attr->config;
	uint32_t generic = (uint32_t)config; // On a hybrid machine the upper half names the PMU.
	uint32_t cache = generic & 0xff, operation = generic >> 8 & 0xff, result = generic >> 16;
	if (attr->type == PERF_TYPE_HARDWARE && generic < COUNT_OF(hardware))
		buffer_append_text(out, hardware[generic]);
	else if (attr->type == PERF_TYPE_SOFTWARE && config < COUNT_OF(software))
		buffer_append_text(out, software[config]);
	else if (attr->type == PERF_TYPE_HW_CACHE && cache < COUNT_OF(caches) &&
		 operation < COUNT_OF(cache_results) && result < COUNT_OF(cache_results[0]))
		buffer_printf(out, "%s-%s", caches[cache], cache_results[operation][result]);
	else if (attr->type == PERF_TYPE_TRACEPOINT)
		buffer_printf(out, "tracepoint:%" PRIu64, config);
	else if (attr->type == PERF_TYPE_RAW)
		buffer_printf(out, "raw 0x%" PRIx64, config);
	else if (attr->type == PERF_TYPE_BREAKPOINT)
		buffer_printf(out, "mem:0x%" PRIx64 ":%s%s%s", (uint64_t)attr->bp_addr,
			      attr->bp_type & HW_BREAKPOINT_R ? "r" : "",
			      attr->bp_type & HW_BREAKPOINT_W ? "w" : "",
			      attr->bp_type & HW_BREAKPOINT_X ? "x" : "");
	else
		buffer_printf(out, "type%" PRIu32 "/config=0x%" PRIx64 "/", attr->type, config);
}

static void append_modifiers(const struct perf_event_attr *attr, struct buffer *out)
{
	bool excludes = attr->exclude_kernel || attr->exclude_user || attr->exclude_hv;
	if (excludes || attr->precise_ip)
		buffer_printf(out, ":%s%s%s%.*s", excludes && !attr->exclude_kernel ? "k" : "",
			      excludes && !attr->exclude_user ? "u" : "",
			      excludes && !attr->exclude_hv ? "h" : "", (int)attr->precise_ip, "ppp");
}

void name_unnamed_events(struct recording *recording)
{
	SCOPED_TRACING_DATA struct tracing_data tracing;
	tracing_data_init(&tracing, recording);
	ARRAY_EACH (event, &recording->events) {
		if (event->name)
			continue;
		SCOPED_BUFFER struct buffer name = { 0 };
		const struct tracepoint_format *format = tracing_data_format(&tracing, event);
		if (format) {
			tracepoint_format_name(format, &name);
		} else {
			append_base_name(&event->attr, &name);
			append_modifiers(&event->attr, &name);
		}
		event_rename(event, buffer_text(&name));
	}
}
