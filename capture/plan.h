// What to record, in the same terms whether it came from the command line or from a config.
#pragma once

#include <linux/perf_event.h>

#include "common/base/array.h"
#include "common/base/number_list.h"
#include "common/cli/capture_options.h"
#include "common/perf/recording.h"

// How an event is encoded on one kind of core, where a machine has several.
struct core_variant {
	number_list cpus;
	uint32_t type;
	uint64_t config, config1, config2;
};

#define TYPE_OF_NAMED_PMU UINT32_MAX // In an attr: to be looked up when the source starts.

// One event of a group. Members with a rate trigger samples, and the others only count.
struct member {
	char *name;
	char *tracepoint; // "group:event", looked up when the source starts; else NULL.
	char *pmu;        // The PMU that was named, or that has an event of this name; else NULL.
	char *filter;     // For a tracepoint; or NULL.
	// Only what selects the event: type, config, config1, config2, the exclude bits, precise_ip.
	struct perf_event_attr attr;
	ARRAY(struct core_variant) variants; // If there are any, it exists only on their CPUs.
	bool is_default;                     // Planning makes it cycles, or cpu-clock without a PMU.
	uint64_t period, frequency;   // At most one is set. A leader with neither gets the default rate.
	struct call_graph call_graph; // What is set here overrides the source's choice.
	bool is_on_core;              // Once it is resolved: it is counted by the CPU's own PMU.
	bool is_probe;                // Once it is resolved: its tracepoint is that of a kprobe or a uprobe.
	bool is_denied_kernel; // Once it is resolved: it would count in the kernel too, if this user might.
	bool is_most_precise;  // As precise as the PMU can be.
	bool reads_counts;     // Its samples carry its count, as a group's always do.
};

typedef ARRAY(char *) owned_text_list;

void owned_texts_deinit(owned_text_list *texts);
#define SCOPED_TEXTS SCOPED(owned_texts_deinit)

// Which processes' samples are kept, by Perfetto's rules. All zeros keeps every one.
struct scope_rules {
	number_list target_pids, exclude_pids;
	owned_text_list target_patterns, exclude_patterns;
	uint32_t additional_command_lines;
	uint32_t shard_count, chosen_shard;
	bool excludes_kernel_threads;
};

// One group of events with its own rings and rate.
struct data_source {
	char *origin;                     // For messages: "app.txtpb:12" or "-e cycles".
	ARRAY(struct member) members;     // The leader first.
	enum event_role role;             // The role of the leader's event in the recording.
	enum call_graph_mode user_stacks; // Unset means none.
	bool kernel_frames;               // Ignored if this user may not sample the kernel.
	uint32_t dump_bytes;              // 0 chooses by the ring's size.
	uint64_t ring_bytes;              // 0 chooses by the event and the budget.
	uint64_t drain_period_ns; // The longest time between two reads of its rings; 0 for the default.
	uint64_t poll_period_ns;  // How often a ROLE_POLLED group is read.
	number_list cpus;         // Empty for all. Once it is resolved, those that are online come first.
	size_t offline_cpu_count;
	bool ignore_open_failure; // A CPU that fails is left out.
	bool is_optional;         // If it cannot start, warn and record the other sources.
	bool shares_rings;        // It writes to the previous source's rings, as a wildcard's matches do.
	bool records_switches;    // It takes no samples: see plan_add_switch_records.
	struct scope_rules scope;
	struct {                     // Filled in by capture/bpf/stack_copier.c.
		uint32_t most_bytes; // Of a stack; 0 if perf makes the dumps.
		uint32_t first_ring;
		bool has_given_size;
	} bpf;
};

// All zeros is an empty plan.
struct plan {
	ARRAY(struct data_source) sources;
	// The recording uses the first of these clocks that every event accepts, or else CLOCK_MONOTONIC.
	ARRAY(clockid_t) preferred_clocks;
	uint64_t duration_ns; // 0 for no limit.
	struct limits limits;
	bool describe_all_processes; // Write a Process note even for processes outside the recording.
};

void member_deinit(struct member *member);
void source_deinit(struct data_source *source);
void plan_deinit(struct plan *plan);

// Keeps only those of its CPUs that are allowed, in that order. An empty list allows all. False if none is
// left.
bool source_restrict_cpus(struct data_source *source, const number_list *allowed);

// Adds a source for the SWITCH records that go with the samples of the last source. They get rings of their
// own because a LOST record does not say what it stands for, and lost samples must be counted exactly.
void plan_add_switch_records(struct plan *plan);

// Whether the records in its rings are samples to the user, rather than sideband, switches or wake-ups.
static inline bool source_takes_samples(const struct data_source *source)
{
	return source->role != ROLE_SIDEBAND && source->role != ROLE_WAKING && !source->records_switches;
}

static inline enum call_graph_mode member_user_stacks(const struct data_source *source,
						      const struct member *member)
{
	return member->call_graph.mode ?: source->user_stacks ?: CALL_GRAPH_NONE;
}

static inline bool member_triggers(const struct member *member)
{
	return member->period || member->frequency;
}

static inline bool member_is_software(const struct member *member, enum perf_sw_ids config)
{
	return member->attr.type == PERF_TYPE_SOFTWARE && member->attr.config == config;
}

// Whether it takes one of a PMU's counters, of which there are only a few.
static inline bool member_is_hardware(const struct member *member)
{
	uint32_t type = member->attr.type;
	return type != PERF_TYPE_SOFTWARE && type != PERF_TYPE_TRACEPOINT && type != PERF_TYPE_BREAKPOINT;
}

// Sets the type and config words that stand for the member on this CPU.
void member_encode_for_cpu(const struct member *member, uint32_t cpu, struct perf_event_attr *attr);

bool source_has_hardware(const struct data_source *source);

// Whether its samples carry the counts of its members.
static inline bool source_reads_counts(const struct data_source *source)
{
	return source->members.count > 1 || source->role == ROLE_POLLED ||
	       source->members.items[0].reads_counts;
}

// How many of a resolved source's CPUs were online at the start.
static inline size_t source_online_cpus(const struct data_source *source)
{
	return source->cpus.count - source->offline_cpu_count;
}

// Whether it sees every task on its CPUs, whatever the target.
static inline bool source_watches_all_tasks(const struct data_source *source)
{
	return source->role == ROLE_SCHED_TRACE || source->role == ROLE_WAKING;
}

// Whether it counts nanoseconds.
static inline bool member_is_clock(const struct member *member)
{
	return member_is_software(member, PERF_COUNT_SW_CPU_CLOCK) ||
	       member_is_software(member, PERF_COUNT_SW_TASK_CLOCK);
}

// Returns the name with perf's modifiers for the modes that the attr counts, unless it counts them all.
char *name_with_modes(const char *name, const struct perf_event_attr *attr);

// Whether it fires in the scheduler, and so perhaps just before a sleep.
bool member_is_scheduling(const struct member *member);
