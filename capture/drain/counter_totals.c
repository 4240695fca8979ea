#include "capture/drain/counter_totals.h"

#include "capture/tasks/scope.h"
#include "common/stream/warnings.h"

// Whether the counts must be read here, because its samples cannot carry them. That is no use with a scope,
// since the totals would include the processes that it leaves out.
static bool needs_counts(const struct sampler *sampler)
{
	const struct data_source *source = sampler->source;
	return source->role != ROLE_POLLED && source_reads_counts(source) &&
	       !(sampler->attrs[0].sample_type & PERF_SAMPLE_READ) && !scope_drops_processes(&source->scope);
}

// The share of the target's CPU time that it has spent on the source's CPUs. The sideband's events tell,
// since they need no counter and so run whenever the target does.
static double share_of_cpus(const struct session *session, const struct data_source *source)
{
	const struct sampler *sideband = session_sideband(session);
	if (source_online_cpus(source) == source_online_cpus(sideband->source))
		return 1;
	uint64_t inside = 0, all = 0;
	struct reading reading;
	ARRAY_EACH (event, &sideband->events) {
		if (!sampler_read_group(sideband, event, &reading))
			continue;
		all += reading.running_ns;
		if (number_list_has(&source->cpus, sideband->source->cpus.items[event->cpu_index]))
			inside += reading.running_ns;
	}
	// A sideband that is attached to CPUs cannot tell, and it is better to miss multiplexing than to
	// invent it.
	return all && !session->context.target->follows_cpus ? (double)inside / (double)all : 0;
}

static uint64_t increase(uint64_t now, uint64_t before)
{
	return now - MIN(now, before);
}

static void read_increases(const struct session *session, struct sampler *sampler, struct reading *sums)
{
	const struct data_source *source = sampler->source;
	bool is_on_cpus = target_attaches_to_cpus(session->context.target, source);
	SCOPED_FREE struct reading *readings = xcalloc(source->members.count, sizeof(*readings));
	if (!is_on_cpus)
		sums->enabled_ns = (uint64_t)((double)target_clock_take_ns(&sampler->clock) *
					      share_of_cpus(session, source));
	SAMPLER_EACH_GROUP (group, sampler) {
		if (!sampler_read_group(sampler, group, readings))
			continue;
		if (is_on_cpus)
			sums->enabled_ns += increase(readings->enabled_ns, group->last_reading.enabled_ns);
		sums->running_ns += increase(readings->running_ns, group->last_reading.running_ns);
		for (size_t i = 0; i < source->members.count; i++) {
			sums[i].value += increase(readings[i].value, group[i].last_reading.value);
			group[i].last_reading = readings[i];
		}
	}
}

static void write_totals(const struct session *session, struct sampler *sampler,
			 struct nonblocking_writer *writer)
{
	const struct data_source *source = sampler->source;
	SCOPED_FREE struct reading *sums = xcalloc(source->members.count, sizeof(*sums));
	read_increases(session, sampler, sums);
	for (uint32_t i = 0; i < source->members.count; i++) {
		Unspool__CounterTotals totals = UNSPOOL__COUNTER_TOTALS__INIT;
		totals.has_event = true;
		totals.event = sampler->first_event + i;
		totals.has_count = needs_counts(sampler);
		totals.count = sums[i].value;
		totals.has_enabled_ns = totals.has_running_ns = source_has_hardware(source);
		totals.enabled_ns = sums->enabled_ns;
		totals.running_ns = sums->running_ns;
		writer_put_note(writer, &NOTE_OF(COUNTER_TOTALS, .counter_totals = &totals),
				session_now(session));
	}
	sampler->times.enabled_ns += sums->enabled_ns;
	sampler->times.running_ns += sums->running_ns;
	if (counter_is_multiplexed(sampler->times))
		warning_raise(
			WARNING_MULTIPLEXED,
			"the PMU has too few counters, so the kernel multiplexed the events: their totals are scaled up "
			"and marked as estimates, while single samples are not; record fewer at once for exact counts");
}

void counter_totals_write(const struct session *session, struct nonblocking_writer *writer)
{
	ARRAY_EACH (sampler, &session->samplers)
		if (source_has_hardware((*sampler)->source) || needs_counts(*sampler))
			write_totals(session, *sampler, writer);
}

void counter_totals_warn_of_idle_events(const struct session *session)
{
	ARRAY_EACH (sampler, &session->samplers)
		if (counter_never_ran((*sampler)->times))
			warning_raise(
				WARNING_NEVER_RAN,
				"%s%s never got a counter, so its count is unknown; record fewer events at once, or for "
				"longer, or free the counter of the NMI watchdog: sudo sysctl kernel.nmi_watchdog=0",
				(*sampler)->source->members.count > 1 ? "the group of " : "",
				session->recording.events.items[(*sampler)->first_event].name);
}
