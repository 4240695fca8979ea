#include "capture/planning.h"

#include "capture/config/config.h"
#include "capture/events/syntax.h"
#include "capture/perf/cpu_sets.h"
#include "common/perf/limits.h"
#include "common/stream/warnings.h"
#include "common/system/perf_access.h"
#include "common/system/privileges.h"

enum { DEFAULT_FREQUENCY = 999 };

static struct data_source *add_source(struct plan *plan, const char *origin, enum event_role role,
				      struct member leader)
{
	struct data_source source = { .origin = xstrdup(origin), .role = role };
	ARRAY_PUSH(&source.members, leader);
	ARRAY_PUSH(&plan->sources, source);
	return &plan->sources.items[plan->sources.count - 1];
}

static bool add_requested_events(const struct event_request *request, struct event_catalog *catalog,
				 struct plan *plan, struct error *err)
{
	size_t first = plan->sources.count, filtered = 0;
	if (!events_parse(catalog, request->text, plan, err))
		return false;
	for (size_t i = first; request->filter && i < plan->sources.count; i++) {
		ARRAY_EACH (member, &plan->sources.items[i].members) {
			if (member->tracepoint) {
				member->filter = xstrdup(request->filter);
				filtered++;
			}
		}
	}
	return !request->filter || filtered ||
	       fail_misuse(err, "--filter must follow the -e of a tracepoint, and %s is none", request->text);
}

static void set_stacks(const struct call_graph *call_graph, struct data_source *source)
{
	source->user_stacks = call_graph->mode ?: CALL_GRAPH_DWARF;
	source->kernel_frames = source->user_stacks != CALL_GRAPH_NONE;
}

static void add_off_cpu(const struct call_graph *call_graph, struct plan *plan)
{
	struct data_source *switches =
		add_source(plan, "--off-cpu", ROLE_OFF_CPU,
			   (struct member){ .name = xstrdup("off-cpu"),
					    .attr = { .type = PERF_TYPE_SOFTWARE,
						      .config = PERF_COUNT_SW_CONTEXT_SWITCHES },
					    .period = 1 });
	set_stacks(call_graph, switches);
	switches->kernel_frames = true;
	plan_add_switch_records(plan);
	if (!is_in_first_pid_namespace()) {
		warning_raise(
			WARNING_PID_NAMESPACE,
			"--off-cpu cannot name wakers inside a pid namespace; record from the host for those");
		return;
	}
	struct data_source *wakings = add_source(plan, "--off-cpu", ROLE_WAKING,
						 (struct member){ .name = xstrdup("off-cpu-waking"),
								  .tracepoint = xstrdup("sched:sched_waking"),
								  .attr.type = PERF_TYPE_TRACEPOINT,
								  .period = 1 });
	set_stacks(call_graph, wakings);
	wakings->kernel_frames = true;
	wakings->is_optional = true;
}

static void set_default_rate(const struct capture_options *options, struct member *leader)
{
	if (member_triggers(leader))
		return;
	if (options->frequency)
		leader->frequency = options->frequency;
	else if (options->period)
		leader->period = options->period;
	else if (leader->attr.type == PERF_TYPE_TRACEPOINT || leader->attr.type == PERF_TYPE_BREAKPOINT)
		leader->period = 1;
	else
		leader->frequency = DEFAULT_FREQUENCY;
}

// The kernel fires a clock's timer no more often than this, yet gives each sample the period that was asked.
static void respect_least_clock_period(struct member *member)
{
	enum { LEAST_CLOCK_PERIOD_NS = 10000 };
	if (!member_is_clock(member) || !member->period || member->period >= LEAST_CLOCK_PERIOD_NS)
		return;
	warning_raise(WARNING_RATE_LOWERED,
		      "the period of %s is in nanoseconds, and is raised to the kernel's least, %d; "
		      "-e EVENT/period=N/ sets that of one event",
		      member->name, LEAST_CLOCK_PERIOD_NS);
	member->period = LEAST_CLOCK_PERIOD_NS;
}

static void restrict_modes(const struct capture_options *options, struct perf_event_attr *attr)
{
	if (options->all_user || options->all_kernel) {
		attr->exclude_kernel = options->all_user;
		attr->exclude_user = options->all_kernel;
	}
}

// In a virtual machine, or with a faulty description of the hardware, only some CPUs may have a PMU.
static bool can_sample_cycles(const struct data_source *source)
{
	SCOPED_NUMBERS number_list online = { 0 };
	cpus_read_online(&online);
	ARRAY_EACH (cpu, &online)
		if ((!source->cpus.count || number_list_has(&source->cpus, *cpu)) &&
		    !perf_can_sample_cycles((int)*cpu))
			return false;
	return true;
}

static void choose_default_event(const struct data_source *source, struct member *member)
{
	const char *name = can_sample_cycles(source) ? "cycles" : "cpu-clock";
	generic_event_find(name, &member->attr);
	if (!member->name)
		member->name = name_with_modes(name, &member->attr);
}

static bool apply_options(const struct capture_options *options, struct data_source *source,
			  struct error *err)
{
	// A thread that leaves one CPU may return on any other.
	bool needs_every_cpu = source->role == ROLE_OFF_CPU || source->role == ROLE_WAKING;
	if (!needs_every_cpu && !source_restrict_cpus(source, &options->cpus))
		return fail_misuse(err, "%s: none of its CPUs is among those of -C", source->origin);
	if (source->role == ROLE_SAMPLED)
		set_default_rate(options, &source->members.items[0]);
	ARRAY_EACH (member, &source->members) {
		if (source->role == ROLE_SAMPLED && !source->records_switches)
			restrict_modes(options, &member->attr);
		if (member->is_default)
			choose_default_event(source, member);
		respect_least_clock_period(member);
	}
	if (options->ring_bytes)
		source->ring_bytes = options->ring_bytes;
	if (!source->dump_bytes)
		source->dump_bytes = options->call_graph.dump_bytes;
	return true;
}

static void warn_about_config(const struct capture_options *options, const struct plan *plan)
{
	const struct call_graph *call_graph = &options->call_graph;
	if (call_graph->mode && call_graph->mode != CALL_GRAPH_DWARF && !options->events.count &&
	    !options->off_cpu)
		warning_raise(WARNING_CONFIG,
			      "--call-graph does not change a config's stacks; set user_frames there");
	bool traces_scheduling = false;
	ARRAY_EACH (source, &plan->sources)
		traces_scheduling |= source->role == ROLE_SCHED_TRACE;
	if (traces_scheduling && !is_in_first_pid_namespace())
		warning_raise(
			WARNING_PID_NAMESPACE,
			"inside a pid namespace, scheduling tracks have other thread ids than samples; record from the host");
}

bool plan_from_options(const struct capture_options *options, struct event_catalog *catalog,
		       struct plan *plan, struct error *err)
{
	if (options->frequency && options->period)
		return fail_misuse(err, "-F and -c both set the rate: give only one");
	if (options->all_user && options->all_kernel)
		return fail_misuse(err, "--all-user and --all-kernel exclude each other: give only one");
	if (options->config && !config_load(options->config, plan, err))
		return false;
	size_t configured = plan->sources.count;
	if (configured)
		warn_about_config(options, plan);
	ARRAY_EACH (request, &options->events)
		if (!add_requested_events(request, catalog, plan, err))
			return false;
	if (!plan->sources.count)
		add_source(plan, "the default event", ROLE_SAMPLED, (struct member){ .is_default = true });
	for (size_t i = configured; i < plan->sources.count; i++)
		set_stacks(&options->call_graph, &plan->sources.items[i]);
	if (options->switch_events)
		plan_add_switch_records(plan);
	if (options->off_cpu)
		add_off_cpu(&options->call_graph, plan);
	ARRAY_EACH (source, &plan->sources)
		if (!apply_options(options, source, err))
			return false;
	if (options->duration_ns)
		plan->duration_ns = options->duration_ns;

	add_source(plan, "tracking of processes", ROLE_SIDEBAND,
		   (struct member){ .name = xstrdup("dummy"),
				    .attr = { .type = PERF_TYPE_SOFTWARE,
					      .config = PERF_COUNT_SW_DUMMY,
					      .exclude_kernel = true,
					      .exclude_hv = true } });
	size_t events = 0;
	ARRAY_EACH (source, &plan->sources)
		events += source->members.count;
	return events <= MAX_EVENTS || fail_misuse(err, "more than %d events", MAX_EVENTS);
}
