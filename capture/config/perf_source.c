// A linux.perf source, apart from its events: stacks, scope, CPUs, rings and limits.
#include "capture/config/translation.h"

#include "capture/config/cpu_ids.h"
#include "common/base/files.h"
#include "common/base/units.h"

#define CPUINFO_MAX_BYTES (16 * MIB)

static void copy_pids(const int32_t *pids, size_t count, number_list *out)
{
	for (size_t i = 0; i < count; i++)
		ARRAY_PUSH(out, (uint32_t)pids[i]);
}

static void copy_patterns(char *const *patterns, size_t count, owned_text_list *out)
{
	for (size_t i = 0; i < count; i++)
		ARRAY_PUSH(out, xstrdup(patterns[i]));
}

// A Scope, and the older fields of the same names in PerfEventConfig.
#define COPY_SCOPE(from, rules)                                                                             \
	do {                                                                                                \
		copy_pids((from)->target_pid, (from)->n_target_pid, &(rules)->target_pids);                 \
		copy_pids((from)->exclude_pid, (from)->n_exclude_pid, &(rules)->exclude_pids);              \
		copy_patterns((from)->target_cmdline, (from)->n_target_cmdline, &(rules)->target_patterns); \
		copy_patterns((from)->exclude_cmdline, (from)->n_exclude_cmdline,                           \
			      &(rules)->exclude_patterns);                                                  \
		(rules)->additional_command_lines = (from)->additional_cmdline_count;                       \
	} while (0)

static bool has_older_scope(const Perfetto__PerfEventConfig *config)
{
	return config->n_target_pid || config->n_exclude_pid || config->n_target_cmdline ||
	       config->n_exclude_cmdline || config->additional_cmdline_count;
}

static void choose_shard(struct translation *translation, uint32_t count, struct data_source *source)
{
	if (!translation->shard_count) {
		translation->shard_count = count;
		translation->chosen_shard = (uint32_t)(hash_u64(clock_ns(CLOCK_REALTIME)) % count);
	} else if (count != translation->shard_count) {
		diagnostics_warn(translation->diagnostics,
				 "%s: all sources share one shard, so process_shard_count is %u here too",
				 source->origin, translation->shard_count);
	}
	source->scope.shard_count = translation->shard_count;
	source->scope.chosen_shard = translation->chosen_shard;
}

static enum call_graph_mode user_stacks_of(Perfetto__UnwindMode mode)
{
	switch (mode) {
	case PERFETTO__UNWIND_MODE__UNWIND_SKIP:
		return CALL_GRAPH_NONE;
	case PERFETTO__UNWIND_MODE__UNWIND_FRAME_POINTER:
	case PERFETTO__UNWIND_MODE__UNWIND_KERNEL_FRAME_POINTER:
		return CALL_GRAPH_FRAME_POINTER;
	default:
		return CALL_GRAPH_DWARF;
	}
}

static void set_stacks(struct translation *translation, const Perfetto__PerfEventConfig *config,
		       struct data_source *source)
{
	static const Perfetto__CallstackSampling empty = PERFETTO__CALLSTACK_SAMPLING__INIT;
	const Perfetto__CallstackSampling *stacks =
		config->callstack_sampling ? config->callstack_sampling : &empty;
	source->user_stacks = user_stacks_of(stacks->user_frames);
	source->kernel_frames = stacks->kernel_frames || config->kernel_frames;
	source->scope.excludes_kernel_threads = !source->kernel_frames;
	if (!stacks->scope) {
		COPY_SCOPE(config, &source->scope);
		return;
	}
	COPY_SCOPE(stacks->scope, &source->scope);
	if (stacks->scope->process_shard_count)
		choose_shard(translation, stacks->scope->process_shard_count, source);
	if (has_older_scope(config))
		diagnostics_warn(translation->diagnostics,
				 "%s: scope hides the target and exclude fields outside it; move them in",
				 source->origin);
}

static void warn_of_missing_stacks(const struct translation *translation,
				   const Perfetto__PerfEventConfig *config, const struct data_source *source)
{
	const char *name = source->members.items[0].name;
	bool is_for_counting = source->role == ROLE_POLLED || config->n_followers;
	if (!is_for_counting)
		diagnostics_warn(
			translation->diagnostics,
			"%s: the samples of %s will have no stacks; add callstack_sampling {} to its perf_event_config",
			source->origin, name ? name : "this source");
	if (has_older_scope(config))
		diagnostics_warn(
			translation->diagnostics,
			"%s: the target and exclude fields have no effect without callstack_sampling",
			source->origin);
}

static bool set_cpus(const Perfetto__PerfEventConfig *config, struct data_source *source, struct error *err)
{
	for (size_t i = 0; i < config->n_target_cpu; i++)
		ARRAY_PUSH(&source->cpus, config->target_cpu[i]);
	if (!config->n_cpuid)
		return true;
	SCOPED_BUFFER struct buffer cpuinfo = { 0 };
	if (!read_file("/proc/cpuinfo", CPUINFO_MAX_BYTES, &cpuinfo, err))
		return false;
	SCOPED_NUMBERS number_list matches = { 0 };
	cpus_with_id(buffer_text(&cpuinfo), config->cpuid, config->n_cpuid, &matches);
	return (matches.count && source_restrict_cpus(source, &matches)) ||
	       fail(err, "no CPU here matches its cpuid (only arm64 CPUs have one)");
}

static bool wants_stacks(const Perfetto__PerfEventConfig *config)
{
	return config->callstack_sampling || config->all_cpus;
}

static bool set_rings(const Perfetto__PerfEventConfig *config, struct data_source *source, struct error *err)
{
	if (source->role == ROLE_POLLED && (wants_stacks(config) || config->ring_buffer_read_period_ms))
		return fail_misuse(err, "poll_period_ms cannot be combined with %s",
				   config->callstack_sampling ? "callstack_sampling"
				   : config->all_cpus         ? "all_cpus"
							      : "ring_buffer_read_period_ms");
	uint32_t pages = config->ring_buffer_pages;
	if (pages & (pages - 1))
		return fail_misuse(err, "ring_buffer_pages is %u, which is not a power of two", pages);
	source->ring_bytes = pages * (uint64_t)sysconf(_SC_PAGESIZE);
	source->drain_period_ns = config->ring_buffer_read_period_ms * NS_PER_MS;
	return true;
}

// The sources share one pool of workers, so the strictest of their limits holds.
static void tighten(uint64_t *limit, uint64_t count, uint64_t unit)
{
	uint64_t value = MIN(count, UINT64_MAX / unit) * unit;
	if (value && (!*limit || value < *limit))
		*limit = value;
}

static void apply_shared_settings(const struct translation *translation,
				  const Perfetto__PerfEventConfig *config, const struct data_source *source)
{
	static const clockid_t clocks[] = {
		[PERFETTO__PERF_CLOCK__PERF_CLOCK_REALTIME] = CLOCK_REALTIME,
		[PERFETTO__PERF_CLOCK__PERF_CLOCK_MONOTONIC] = CLOCK_MONOTONIC,
		[PERFETTO__PERF_CLOCK__PERF_CLOCK_MONOTONIC_RAW] = CLOCK_MONOTONIC_RAW,
		[PERFETTO__PERF_CLOCK__PERF_CLOCK_BOOTTIME] = CLOCK_BOOTTIME,
	};
	struct plan *plan = translation->plan;
	if (config->timebase && config->timebase->timestamp_clock)
		ARRAY_PUSH(&plan->preferred_clocks, clocks[config->timebase->timestamp_clock]);
	if (source->role != ROLE_POLLED)
		tighten(&plan->limits.max_memory_bytes, config->max_daemon_memory_kb, KIB);
	tighten(&plan->limits.max_queued_bytes, config->max_enqueued_footprint_kb, KIB);
	tighten(&plan->limits.clear_state_ns, config->unwind_state_clear_period_ms, NS_PER_MS);
	if (config->has_remote_descriptor_timeout_ms)
		diagnostics_skip(translation->diagnostics, "remote_descriptor_timeout_ms");
	if (config->n_target_installed_by)
		diagnostics_skip(translation->diagnostics, "target_installed_by");
}

bool translate_perf_source(struct translation *translation, const Perfetto__DataSourceConfig *config,
			   struct error *err)
{
	static const Perfetto__PerfEventConfig unset = PERFETTO__PERF_EVENT_CONFIG__INIT;
	const Perfetto__PerfEventConfig *perf =
		config->perf_event_config ? config->perf_event_config : &unset;
	struct data_source source = { .origin = translation_origin(translation, config),
				      .ignore_open_failure = perf->ignore_open_failure,
				      .is_optional = true };
	if (!translate_group(translation, perf, &source, err) || !set_rings(perf, &source, err) ||
	    !set_cpus(perf, &source, err)) {
		const char *name = source.members.count ? source.members.items[0].name : NULL;
		error_prefix(err, "%s: %s cannot start", source.origin, name ? name : "this source");
		source_deinit(&source);
		return false;
	}
	if (wants_stacks(perf))
		set_stacks(translation, perf, &source);
	else
		warn_of_missing_stacks(translation, perf, &source);
	apply_shared_settings(translation, perf, &source);
	ARRAY_PUSH(&translation->plan->sources, source);
	return true;
}
