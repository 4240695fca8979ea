#include "capture/perf/hardware.h"

#include "common/base/log.h"
#include "common/system/perf_access.h"

// Only the first few type numbers are fixed. The kernel hands out the rest as PMUs register, so a config that
// was written on one machine can name something else on the next.
static bool check_type_number(struct member *member, const struct event_catalog *catalog,
			      const owned_text_list *cores, struct error *err)
{
	uint32_t type = member->attr.type;
	SCOPED_FREE char *pmu = pmu_with_type(catalog, type);
	// These two take the address of a name in our own memory, which no config can give.
	if (pmu && strcmp(pmu, "kprobe") != 0 && strcmp(pmu, "uprobe") != 0) {
		log_notice(
			"type %u is the PMU %s here, but differs between kernels; write pmu_name: \"%s\" instead",
			type, pmu, pmu);
		member->pmu = xstrdup(pmu);
		return true;
	}
	if (!cores->count)
		return fail(err, "type %u is %s on this machine, whose CPU offers no PMU", type,
			    pmu ?: "no PMU");
	return fail(
		err,
		"type %u is %s on this machine; for the CPU's counters write pmu_name: \"%s\", or type: %d on any machine",
		type, pmu ?: "no PMU", cores->items[0], PERF_TYPE_RAW);
}

// On Intel's hybrid CPUs, PERF_TYPE_RAW is the number of cpu_core alone.
static bool add_raw_variants(struct member *member, const struct event_catalog *catalog,
			     const owned_text_list *cores, struct error *err)
{
	ARRAY_EACH (pmu, cores) {
		struct core_variant variant = {
			{ 0 }, 0, member->attr.config, member->attr.config1, member->attr.config2
		};
		if (!pmu_type(catalog, *pmu, &variant.type, err))
			return false;
		pmu_cpus(catalog, *pmu, &variant.cpus);
		ARRAY_PUSH(&member->variants, variant);
	}
	return true;
}

bool hardware_look_up(struct member *member, const struct event_catalog *catalog, struct error *err)
{
	SCOPED_TEXTS owned_text_list cores = { 0 };
	pmu_list_cores(catalog, &cores);
	if (!member->pmu && member->attr.type >= PERF_TYPE_MAX &&
	    !check_type_number(member, catalog, &cores, err))
		return false;
	member->is_on_core = !member->pmu || pmu_is_core(catalog, member->pmu);
	if (member->pmu)
		return member->attr.type != TYPE_OF_NAMED_PMU ||
		       pmu_type(catalog, member->pmu, &member->attr.type, err);
	return member->attr.type != PERF_TYPE_RAW || cores.count < 2 ||
	       add_raw_variants(member, catalog, &cores, err);
}

void hardware_cpus(const struct member *member, const struct event_catalog *catalog, number_list *cpus)
{
	ARRAY_EACH (variant, &member->variants)
		ARRAY_EACH (cpu, &variant->cpus)
			ARRAY_PUSH(cpus, *cpu);
	if (member->pmu && !member->variants.count)
		pmu_cpus(catalog, member->pmu, cpus);
}

struct perf_event_attr trial_attr(const struct member *member, uint32_t cpu)
{
	struct perf_event_attr attr = member->attr;
	member_encode_for_cpu(member, cpu, &attr);
	attr.size = PERF_ATTR_SIZE_VER5;
	attr.disabled = true;
	attr.freq = member->frequency != 0;
	attr.sample_period = member->frequency ?: member->period;
	return attr;
}

// AMD takes precise samples with IBS, which refuses an event that excludes guests.
static bool opens_with_or_without_guests(struct member *member, uint32_t cpu)
{
	struct perf_event_attr attr = trial_attr(member, cpu);
	if (perf_event_opens(&attr, (int)cpu))
		return true;
	attr.exclude_guest = false;
	if (!perf_event_opens(&attr, (int)cpu))
		return false;
	log_detail("%s cannot leave out guests on this CPU, and so includes them", member->name);
	member->attr.exclude_guest = false;
	return true;
}

void hardware_fit_precision(struct member *member, uint32_t cpu)
{
	if (member->is_most_precise)
		member->attr.precise_ip = 3;
	while (member->attr.precise_ip && !opens_with_or_without_guests(member, cpu) &&
	       member->is_most_precise)
		member->attr.precise_ip--;
}
