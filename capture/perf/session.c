#include "capture/perf/session.h"

#include <errno.h>

#include "capture/perf/declare.h"
#include "capture/perf/resolve.h"
#include "capture/perf/sizing.h"
#include "capture/tasks/own_processes.h"
#include "common/base/log.h"
#include "common/stream/warnings.h"
#include "common/system/perf_access.h"
#include "common/system/privileges.h"

// Why optional sources did not start. Each is a warning if another source did start, and else an error.
typedef ARRAY(struct error) error_list;

// Names the source in the error, and sets the error aside if the recording can do without it.
static bool can_do_without(const struct data_source *source, error_list *failures, struct error *err)
{
	const char *name = source->members.items[0].name;
	if (source->role == ROLE_WAKING)
		error_prefix(err, "--off-cpu cannot name wakers");
	else if (source->is_optional)
		error_prefix(err, "%s: %s cannot start", source->origin, name);
	else
		error_prefix(err, "cannot record %s", source->role == ROLE_SIDEBAND ? "mappings" : name);
	if (source->is_optional)
		ARRAY_PUSH(failures, *err);
	return source->is_optional;
}

// Switch records are of no use if the source before them, whose samples they go with, was left out.
static bool is_orphan(const struct data_source *source, struct sampler *const *earlier, size_t count)
{
	return source->records_switches && (!count || earlier[count - 1]->source != source - 1);
}

static bool create_samplers(struct session *session, struct plan *plan, struct event_catalog *catalog,
			    error_list *failures, struct error *err)
{
	const struct sampler_context *context = &session->context;
	ARRAY_EACH (source, &plan->sources) {
		if (is_orphan(source, session->samplers.items, session->samplers.count))
			continue;
		if (!source_resolve(source, catalog, context->target, context->settings.may_sample_kernel,
				    err)) {
			if (!can_do_without(source, failures, err))
				return false;
			continue;
		}
		struct sampler *sampler = sampler_create(source);
		if (source->shares_rings)
			sampler->ring_owner =
				session->samplers.items[session->samplers.count - 1]->ring_owner;
		ARRAY_PUSH(&session->samplers, sampler);
	}
	return true;
}

static bool open_copier(struct session *session, struct plan *plan, struct error *err)
{
	session->copier = xcalloc(1, sizeof(*session->copier));
	source_list sources = { 0 };
	ARRAY_EACH (sampler, &session->samplers) {
		(*sampler)->copier = session->copier;
		ARRAY_PUSH(&sources, &plan->sources.items[(*sampler)->source - plan->sources.items]);
	}
	bool is_open = stack_copier_open(session->copier, &sources, session->context.target, err);
	ARRAY_DEINIT(&sources);
	return is_open;
}

static clockid_t choose_clock(const struct session *session, const struct plan *plan)
{
	const struct capture_options *options = session->context.target->options;
	if (options->has_clock)
		return options->clock;
	ARRAY_EACH (clock, &plan->preferred_clocks) {
		bool is_accepted = true;
		ARRAY_EACH (sampler, &session->samplers)
			is_accepted = is_accepted && source_accepts_clock((*sampler)->source, *clock);
		if (is_accepted)
			return *clock;
	}
	return CLOCK_MONOTONIC;
}

static bool owns_rings(const struct sampler *sampler)
{
	return sampler->ring_owner == sampler && sampler->source->role != ROLE_POLLED;
}

// Sets each owner's ring_bytes, and gives their sum over all CPUs.
static bool size_rings(const struct session *session, uint64_t budget, uint64_t *total)
{
	SCOPED_FREE struct ring_request *requests = xcalloc(session->samplers.count, sizeof(*requests));
	size_t count = 0;
	ARRAY_EACH (sampler, &session->samplers)
		if (owns_rings(*sampler))
			requests[count++].source = (*sampler)->source;
	if (!sizing_share_budget(requests, count, budget))
		return false;
	*total = count = 0;
	ARRAY_EACH (sampler, &session->samplers) {
		if (owns_rings(*sampler)) {
			(*sampler)->ring_bytes = requests[count++].bytes;
			*total += (*sampler)->ring_bytes * source_online_cpus((*sampler)->source);
		}
	}
	return true;
}

static bool map_rings(const struct session *session)
{
	ARRAY_EACH (sampler, &session->samplers)
		sampler_close_rings(*sampler);
	ARRAY_EACH (sampler, &session->samplers)
		if (owns_rings(*sampler) && !sampler_open_rings(*sampler, session->context.settings.clock))
			return false;
	return true;
}

// Other profilers may have used up part of the budget, which shows only in trying.
static bool open_rings(const struct session *session, struct error *err)
{
	uint64_t memory = (uint64_t)sysconf(_SC_PHYS_PAGES) * (uint64_t)getpagesize(), total;
	for (uint64_t budget = MIN(lock_budget_bytes(), memory / 8); size_rings(session, budget, &total);
	     budget = total * 3 / 4) {
		if (map_rings(session))
			return true;
		if (errno != EPERM && errno != ENOMEM)
			return fail(err, "cannot make a ring: %s", strerror(errno));
	}
	return fail(err, "too little locked memory is left for the rings; raise ulimit -l or "
			 "kernel.perf_event_mlock_kb, or stop other profilers");
}

static bool open_events(struct session *session, error_list *failures, struct error *err)
{
	size_t kept = 0;
	bool can_go_on = true;
	ARRAY_EACH (sampler, &session->samplers) {
		bool is_wanted = can_go_on && !is_orphan((*sampler)->source, session->samplers.items, kept);
		if (is_wanted && sampler_open_events(*sampler, &session->context, err)) {
			session->samplers.items[kept++] = *sampler;
			continue;
		}
		if (is_wanted)
			can_go_on = can_do_without((*sampler)->source, failures, err);
		sampler_destroy(*sampler);
	}
	session->samplers.count = kept;
	return can_go_on;
}

static bool report_failures(const struct session *session, const error_list *failures, struct error *err)
{
	bool has_started = session->samplers.count > 1;
	if (!has_started && failures->count == 1) {
		*err = failures->items[0];
		return false;
	}
	ARRAY_EACH (failure, failures)
		warning_raise(WARNING_SOURCE_LEFT_OUT, "%s", failure->message);
	return has_started || fail(err, "none of the sources could start");
}

static void report_sizes(const struct sampler *sampler)
{
	const struct data_source *source = sampler->source;
	const char *name = source->members.items[0].name;
	if (!sampler->rings || !source_takes_samples(source))
		return;
	if (source->ring_bytes && source->ring_bytes != sampler->ring_bytes)
		warning_raise(WARNING_RING_RESIZED, "the rings of %s have %s and not %s, %s", name,
			      format_size(sampler->ring_bytes).text, format_size(source->ring_bytes).text,
			      sampler->ring_bytes > source->ring_bytes
				      ? "so that a sample fits"
				      : "to fit the locked-memory budget (ulimit -l)");
	uint32_t dump_bytes = sizing_dump_bytes(source, sampler->ring_bytes);
	if (sampler->attrs[0].sample_stack_user == dump_bytes && dump_bytes < sizing_usual_dump_bytes(source))
		warning_raise(
			WARNING_DUMP_LOWERED,
			"the stack dumps of %s are lowered to %s to suit rings of %s, so deeper stacks are cut; "
			"%s, or insist with --call-graph dwarf,65528",
			name, format_size(dump_bytes).text, format_size(sampler->ring_bytes).text,
			source->ring_bytes == sampler->ring_bytes
				? "raise -m"
				: "raise ulimit -l, use sudo, lower the rate");
	log_detail("%s: rings of %s on %zu CPUs, stack %s of %u bytes", name,
		   format_size(sampler->ring_bytes).text, source_online_cpus(source),
		   source->bpf.most_bytes ? "copies by BPF" : "dumps",
		   source->bpf.most_bytes ?: sampler->attrs[0].sample_stack_user);
}

static bool has_dumps(const struct plan *plan)
{
	ARRAY_EACH (source, &plan->sources)
		ARRAY_EACH (member, &source->members)
			if (member_user_stacks(source, member) == CALL_GRAPH_DWARF)
				return true;
	return false;
}

static void prepare_context(struct sampler_context *context, const struct plan *plan, bool is_read_by_perf)
{
	struct error denial;
	context->settings.may_sample_kernel = perf_access_check(ACCESS_KERNEL, &denial);
	if (!context->settings.may_sample_kernel)
		log_detail("recording user mode only: %s", denial.message);
	context->settings.defers = !context->target->options->no_defer;
	context->settings.maps_data = is_read_by_perf && has_dumps(plan);
	if (context->target->samples_cpus && is_in_first_pid_namespace())
		list_own_threads(&context->own_threads);
}

bool session_open(struct session *session, struct plan *plan, struct event_catalog *catalog,
		  const struct target *target, bool is_read_by_perf, struct error *err)
{
	session->context.target = target;
	prepare_context(&session->context, plan, is_read_by_perf);
	error_list failures = { 0 };
	bool is_open = create_samplers(session, plan, catalog, &failures, err);
	session->context.settings.clock = choose_clock(session, plan);
	is_open = is_open && open_copier(session, plan, err) && open_rings(session, err) &&
		  open_events(session, &failures, err) && report_failures(session, &failures, err);
	ARRAY_DEINIT(&failures);
	if (!is_open)
		return false;
	ARRAY_EACH (sampler, &session->samplers)
		report_sizes(*sampler);
	return declare_samplers(session->samplers.items, session->samplers.count, catalog,
				&session->recording, err);
}

void session_close(struct session *session)
{
	ARRAY_EACH (sampler, &session->samplers)
		sampler_destroy(*sampler);
	ARRAY_DEINIT(&session->samplers);
	if (session->copier)
		stack_copier_close(session->copier);
	free(session->copier);
	number_list_deinit(&session->context.own_threads);
	table_deinit(&session->context.declared_ids);
	recording_deinit(&session->recording);
}

void session_start_sideband(const struct session *session)
{
	if (!session_sideband(session)->is_on)
		sampler_switch(session_sideband(session), true);
}

void session_start_sampling(const struct session *session)
{
	ARRAY_EACH (sampler, &session->samplers)
		if (!(*sampler)->is_on)
			sampler_switch(*sampler, true);
}

// The switch records and wake-ups go on, so that the waits that have begun get their ends.
void session_pause_sampling(const struct session *session)
{
	ARRAY_EACH (sampler, &session->samplers)
		if (source_takes_samples((*sampler)->source))
			sampler_switch(*sampler, false);
}

void session_stop(const struct session *session)
{
	ARRAY_EACH (sampler, &session->samplers)
		sampler_switch(*sampler, false);
}
