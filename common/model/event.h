// An event is what makes the kernel take a sample. It also says what its samples measure, so that writers and
// reports need not know one kind of event from another.
#pragma once

#include <linux/perf_event.h>
#include <stdbool.h>
#include <stdint.h>
#include <string.h>

#include "common/base/array.h"

// What the event is in the recording for. The numbers are stored in streams.
enum event_role {
	ROLE_SAMPLED = 0,
	ROLE_SIDEBAND = 1,    // A dummy that carries MMAP, COMM, FORK and EXIT.
	ROLE_COUNTED = 2,     // A group member that is read but never fires.
	ROLE_POLLED = 3,      // A group leader read on a timer: its samples hold a CPU and counts, no task.
	ROLE_SCHED_TRACE = 4, // An unfiltered tracepoint without stacks, for scheduling tracks.
	ROLE_OFF_CPU = 5,     // Captured at each switch-out. Once unwound, a sample stands for a whole wait.
	ROLE_WAKING = 6,      // sched_waking, which the unwind head uses up in making off-CPU samples.
};

struct event {
	struct perf_event_attr attr; // Zero-extended or cut to this build's size.
	char *name;                  // Never NULL once the preamble is read.
	ARRAY(uint64_t) ids;
	enum event_role role;
	uint32_t index;          // In recording.events.
	uint32_t leader;         // Index of its group's leader; its own if it has no group.
	uint32_t source;         // Events of one group or data source share a number.
	uint32_t bpf_copy_bytes; // The most of a stack that BPF copied for it; 0 with perf's own dumps or
				 // none.
	bool shares_ring;        // A dummy of perf's: the losses reported under its id are samples too.
};

enum unit { UNIT_COUNT, UNIT_NANOSECONDS };

// What a sample counts for when samples are added up: 1, its period, or a field of its tracepoint. By
// default, and if it has no fields, the event decides.
enum weight { WEIGHT_DEFAULT, WEIGHT_SAMPLES, WEIGHT_PERIOD, WEIGHT_FIELD };

static inline bool event_is_software(const struct event *event, uint64_t config)
{
	return event->attr.type == PERF_TYPE_SOFTWARE && event->attr.config == config;
}

// Whether a sample covers the `period` nanoseconds that led up to its time, as opposed to an instant.
static inline bool event_spans_time(const struct event *event)
{
	return event->role == ROLE_OFF_CPU;
}

// That of `perf record --off-cpu`. A sample may add up many waits, so its period is no span.
static inline bool event_is_perfs_off_cpu(const struct event *event)
{
	return event_is_software(event, PERF_COUNT_SW_BPF_OUTPUT) && !strcmp(event->name, "offcpu-time");
}

static inline bool event_measures_waits(const struct event *event)
{
	return event_spans_time(event) || event_is_perfs_off_cpu(event);
}

// The unit of its periods and counter values.
static inline enum unit event_unit(const struct event *event)
{
	bool is_clock = event_is_software(event, PERF_COUNT_SW_CPU_CLOCK) ||
			event_is_software(event, PERF_COUNT_SW_TASK_CLOCK);
	return is_clock || event_measures_waits(event) ? UNIT_NANOSECONDS : UNIT_COUNT;
}

static inline bool event_measures_the_same(const struct event *event, const struct event *other)
{
	return event_unit(event) == event_unit(other) && event_spans_time(event) == event_spans_time(other) &&
	       event_measures_waits(event) == event_measures_waits(other);
}

// For messages.
static inline const char *event_measure_name(const struct event *event)
{
	return event_measures_waits(event)             ? "time off the CPU"
	       : event_unit(event) == UNIT_NANOSECONDS ? "CPU time"
						       : "a count";
}

// Whether its figures are exact, as opposed to having the noise of sampling.
static inline bool event_records_every_occurrence(const struct event *event)
{
	return event_spans_time(event) || (!event->attr.freq && event->attr.sample_period <= 1);
}

// Whether a profile's samples of it carry a tracepoint's fields.
static inline bool event_has_fields(const struct event *event)
{
	return event->attr.type == PERF_TYPE_TRACEPOINT && event->role == ROLE_SAMPLED &&
	       event->attr.sample_type & PERF_SAMPLE_RAW;
}

// Whether a sample weighs other than 1. By default, samples are weighted where their periods differ: waits,
// and a frequency on anything but a clock.
static inline bool event_is_weighted_by_period(const struct event *event, enum weight weight)
{
	if (weight == WEIGHT_FIELD ? event_has_fields(event) : weight != WEIGHT_DEFAULT)
		return weight != WEIGHT_SAMPLES;
	return event_measures_waits(event) || (event->attr.freq && event_unit(event) != UNIT_NANOSECONDS);
}

// A tracepoint or a context switch always fires in the same kernel function, so a sample of it counts as the
// innermost user function's own.
static inline bool event_is_charged_to_user_code(const struct event *event)
{
	return event->attr.type == PERF_TYPE_TRACEPOINT || event_spans_time(event);
}

// Whether its samples belong in a profile, as opposed to being plumbing or bare counts.
static inline bool event_is_profiled(const struct event *event)
{
	return event->role == ROLE_OFF_CPU ||
	       (event->role == ROLE_SAMPLED && !event_is_software(event, PERF_COUNT_SW_DUMMY));
}

// Whether each sample in capture's rings stays one sample all the way, so that their numbers can be compared.
static inline bool event_keeps_its_samples(const struct event *event)
{
	return event->role == ROLE_SAMPLED || event->role == ROLE_SCHED_TRACE;
}

static inline bool event_has_dumps(const struct event *event)
{
	return event->attr.sample_type & PERF_SAMPLE_STACK_USER;
}

static inline bool event_has_lbr_stacks(const struct event *event)
{
	return event->attr.sample_type & PERF_SAMPLE_BRANCH_STACK &&
	       event->attr.branch_sample_type & PERF_SAMPLE_BRANCH_CALL_STACK;
}

// Newer versions of perf keep the thread, the time and the stack of a wait in the raw payload.
static inline bool event_has_off_cpu_payload(const struct event *event)
{
	return event_is_perfs_off_cpu(event) && event->attr.sample_type & PERF_SAMPLE_RAW;
}

static inline uint64_t event_first_id(const struct event *event)
{
	return event->ids.count ? event->ids.items[0] : 0;
}
