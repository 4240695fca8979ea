#include "capture/perf/resolve.h"

#include "capture/perf/hardware.h"
#include "capture/probes/define.h"
#include "common/base/files.h"
#include "common/base/units.h"
#include "common/stream/warnings.h"
#include "common/system/perf_access.h"

// Events of a thread must be opened ahead for CPUs that may come online, since its children inherit only what
// is open. Events of a CPU can be opened when it comes, so they can afford to expect every possible one.
static bool choose_cpus(struct data_source *source, const struct target *target, struct error *err)
{
	const struct cpu_sets *cpus = &target->cpus;
	source_restrict_cpus(source,
			     target_attaches_to_cpus(target, source) ? &cpus->possible : &cpus->present);
	source->offline_cpu_count = 0;
	ARRAY_EACH (cpu, &source->cpus)
		source->offline_cpu_count += !number_list_has(&cpus->online, *cpu);
	return source_online_cpus(source) || fail(err, "none of its CPUs is online");
}

static bool confine_to_pmus(struct data_source *source, const struct event_catalog *catalog,
			    const struct target *target, struct error *err)
{
	ARRAY_EACH (member, &source->members) {
		SCOPED_NUMBERS number_list cpus = { 0 };
		hardware_cpus(member, catalog, &cpus);
		size_t wanted = source_online_cpus(source);
		if (!source_restrict_cpus(source, &cpus))
			return fail(err, "%s does not exist on any of its CPUs", member->name);
		if (!choose_cpus(source, target, err))
			return false;
		if (member->variants.count && source_online_cpus(source) < wanted)
			warning_raise(
				WARNING_CPU_LEFT_OUT,
				"%s exists on only %zu of the %zu CPUs, so what runs on the other kind of core is missing from it",
				member->name, source_online_cpus(source), wanted);
	}
	return true;
}

static bool look_up(struct member *member, struct event_catalog *catalog, struct error *err)
{
	if (member_is_hardware(member))
		return hardware_look_up(member, catalog, err);
	uint64_t id = member->attr.config;
	if (member->tracepoint && !tracepoint_id(catalog, member->tracepoint, &id, err))
		return false;
	member->attr.config = id;
	member->is_probe = member->tracepoint && tracepoint_is_probe(catalog, member->tracepoint);
	return member->tracepoint || member->attr.type != PERF_TYPE_TRACEPOINT ||
	       fail_misuse(err, "a tracepoint must be given by its name, not by its number");
}

static bool confine_to_user_mode(struct member *member, struct error *err)
{
	bool fires_only_in_kernel = member->attr.exclude_user || member->tracepoint ||
				    member_is_software(member, PERF_COUNT_SW_CONTEXT_SWITCHES) ||
				    member_is_software(member, PERF_COUNT_SW_CPU_MIGRATIONS);
	if (fires_only_in_kernel && !perf_access_check(ACCESS_KERNEL, err)) {
		if (member_triggers(member) || member->tracepoint || member->attr.exclude_user)
			return false;
		warning_raise(WARNING_NO_COUNTS, "%s will count nothing: %s", member->name, err->message);
	}
	member->is_denied_kernel = !member->attr.exclude_kernel;
	member->attr.exclude_kernel = member->attr.exclude_hv = true;
	return true;
}

static void limit_frequency(struct member *member)
{
	long long most;
	if (member->frequency && read_number_file("/proc/sys/kernel/perf_event_max_sample_rate", &most) &&
	    member->frequency > (uint64_t)most) {
		warning_raise(WARNING_RATE_LOWERED,
			      "sampling %s at %s Hz, the most that kernel.perf_event_max_sample_rate allows",
			      member->name, format_count((uint64_t)most).text);
		member->frequency = (uint64_t)most;
	}
}

bool source_resolve(struct data_source *source, struct event_catalog *catalog, const struct target *target,
		    bool may_sample_kernel, struct error *err)
{
	if (!choose_cpus(source, target, err) ||
	    (source_watches_all_tasks(source) && !perf_access_check(ACCESS_WHOLE_SYSTEM, err)))
		return false;
	ARRAY_EACH (member, &source->members) {
		bool is_probe = member->tracepoint && probe_length(member->tracepoint);
		if ((is_probe && !probe_define(catalog, &member->tracepoint, &target->running_pids, err)) ||
		    !look_up(member, catalog, err) ||
		    (!may_sample_kernel && !confine_to_user_mode(member, err)))
			return false;
		limit_frequency(member);
	}
	if (!confine_to_pmus(source, catalog, target, err))
		return false;
	ARRAY_EACH (member, &source->members)
		hardware_fit_precision(member, source->cpus.items[0]);
	return true;
}

bool source_accepts_clock(const struct data_source *source, clockid_t clock)
{
	// Events that can fire in a non-maskable interrupt, tracepoints among them, take only these.
	if (clock == CLOCK_MONOTONIC || clock == CLOCK_MONOTONIC_RAW)
		return true;
	int cpu = (int)source->cpus.items[0];
	ARRAY_EACH (member, &source->members) {
		struct perf_event_attr plain = trial_attr(member, (uint32_t)cpu), stamped = plain;
		stamped.use_clockid = true;
		stamped.clockid = clock;
		if (!perf_event_opens(&stamped, cpu) && perf_event_opens(&plain, cpu))
			return false;
	}
	return true;
}
