#include "capture/perf/resolve.h"

#include "common/base/files.h"
#include "common/base/log.h"
#include "common/base/units.h"
#include "common/system/perf_access.h"

static bool choose_cpus(struct data_source *source, const struct event_catalog *catalog,
			const struct target *target, struct error *err)
{
	SCOPED_NUMBERS number_list of_pmu = { 0 };
	ARRAY_EACH (member, &source->members)
		if (member->pmu)
			pmu_cpus(catalog, member->pmu, &of_pmu);
	return (source_restrict_cpus(source, &target->online_cpus) &&
		source_restrict_cpus(source, &of_pmu)) ||
	       fail(err, "none of its CPUs is online");
}

// Where CPUs are of two kinds, the generic cycles event exists on only one of them.
static void choose_default_event(const struct data_source *source, struct member *member)
{
	bool has_cycles = true;
	ARRAY_EACH (cpu, &source->cpus)
		has_cycles = has_cycles && perf_can_sample_cycles((int)*cpu);
	const char *name = has_cycles ? "cycles" : "cpu-clock";
	generic_event_find(name, &member->attr);
	if (!member->name)
		member->name = name_with_modes(name, &member->attr);
}

static bool look_up(const struct data_source *source, struct member *member, struct event_catalog *catalog,
		    struct error *err)
{
	if (member->is_default)
		choose_default_event(source, member);
	if (member->pmu)
		return pmu_type(catalog, member->pmu, &member->attr.type, err);
	uint64_t id = member->attr.config;
	if (member->tracepoint && !tracepoint_id(catalog, member->tracepoint, &id, err))
		return false;
	member->attr.config = id;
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
		log_warning("%s will count nothing: %s", member->name, err->message);
	}
	member->attr.exclude_kernel = member->attr.exclude_hv = true;
	return true;
}

static void limit_frequency(struct member *member)
{
	long long most;
	if (member->frequency && read_number_file("/proc/sys/kernel/perf_event_max_sample_rate", &most) &&
	    member->frequency > (uint64_t)most) {
		log_warning("sampling %s at %s Hz, the most that kernel.perf_event_max_sample_rate allows",
			    member->name, format_count((uint64_t)most).text);
		member->frequency = (uint64_t)most;
	}
}

static struct perf_event_attr probe_for(const struct member *member)
{
	struct perf_event_attr attr = member->attr;
	attr.size = PERF_ATTR_SIZE_VER5;
	attr.disabled = true;
	attr.freq = member->frequency != 0;
	attr.sample_period = member->frequency ?: member->period;
	return attr;
}

static void find_best_precision(struct member *member, int cpu)
{
	struct perf_event_attr attr = probe_for(member);
	attr.precise_ip = 3;
	while (attr.precise_ip && !perf_event_opens(&attr, cpu))
		attr.precise_ip--;
	member->attr.precise_ip = attr.precise_ip;
}

bool source_resolve(struct data_source *source, struct event_catalog *catalog, const struct target *target,
		    bool may_sample_kernel, struct error *err)
{
	if (!choose_cpus(source, catalog, target, err) ||
	    (source_watches_all_tasks(source) && !perf_access_check(ACCESS_WHOLE_SYSTEM, err)))
		return false;
	ARRAY_EACH (member, &source->members) {
		if (!look_up(source, member, catalog, err) ||
		    (!may_sample_kernel && !confine_to_user_mode(member, err)))
			return false;
		limit_frequency(member);
		if (member->is_most_precise)
			find_best_precision(member, (int)source->cpus.items[0]);
	}
	return true;
}

bool source_accepts_clock(const struct data_source *source, clockid_t clock)
{
	// Events that can fire in a non-maskable interrupt, tracepoints among them, take only these.
	if (clock == CLOCK_MONOTONIC || clock == CLOCK_MONOTONIC_RAW)
		return true;
	int cpu = (int)source->cpus.items[0];
	ARRAY_EACH (member, &source->members) {
		struct perf_event_attr plain = probe_for(member), stamped = plain;
		stamped.use_clockid = true;
		stamped.clockid = clock;
		if (!perf_event_opens(&stamped, cpu) && perf_event_opens(&plain, cpu))
			return false;
	}
	return true;
}
