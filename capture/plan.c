#include "capture/plan.h"

#include "common/base/text.h"

void member_deinit(struct member *member)
{
	free(member->name);
	free(member->tracepoint);
	free(member->pmu);
	free(member->filter);
	ARRAY_EACH (variant, &member->variants)
		number_list_deinit(&variant->cpus);
	ARRAY_DEINIT(&member->variants);
}

void owned_texts_deinit(owned_text_list *texts)
{
	ARRAY_EACH (text, texts)
		free(*text);
	ARRAY_DEINIT(texts);
}

void source_deinit(struct data_source *source)
{
	free(source->origin);
	ARRAY_EACH (member, &source->members)
		member_deinit(member);
	ARRAY_DEINIT(&source->members);
	ARRAY_DEINIT(&source->cpus);
	ARRAY_DEINIT(&source->scope.target_pids);
	ARRAY_DEINIT(&source->scope.exclude_pids);
	owned_texts_deinit(&source->scope.target_patterns);
	owned_texts_deinit(&source->scope.exclude_patterns);
}

bool source_restrict_cpus(struct data_source *source, const number_list *allowed)
{
	if (!allowed->count)
		return true;
	number_list both = { 0 };
	ARRAY_EACH (cpu, allowed)
		if (!source->cpus.count || number_list_has(&source->cpus, *cpu))
			ARRAY_PUSH(&both, *cpu);
	number_list_deinit(&source->cpus);
	source->cpus = both;
	return both.count != 0;
}

void plan_deinit(struct plan *plan)
{
	ARRAY_EACH (source, &plan->sources)
		source_deinit(source);
	ARRAY_DEINIT(&plan->sources);
	ARRAY_DEINIT(&plan->preferred_clocks);
}

void plan_add_switch_records(struct plan *plan)
{
	const struct data_source *served = &plan->sources.items[plan->sources.count - 1];
	struct data_source source = { .origin = xstrdup(served->origin),
				      .role = served->role,
				      .is_optional = served->is_optional,
				      .records_switches = true };
	ARRAY_PUSH(&source.members, { .name = xstrdup("context switches"),
				      .attr = { .type = PERF_TYPE_SOFTWARE, .config = PERF_COUNT_SW_DUMMY },
				      .period = 1 });
	ARRAY_PUSH(&plan->sources, source);
}

void member_encode_for_cpu(const struct member *member, uint32_t cpu, struct perf_event_attr *attr)
{
	ARRAY_EACH (variant, &member->variants) {
		if (number_list_has(&variant->cpus, cpu)) {
			attr->type = variant->type;
			attr->config = variant->config;
			attr->config1 = variant->config1;
			attr->config2 = variant->config2;
		}
	}
}

bool source_has_hardware(const struct data_source *source)
{
	ARRAY_EACH (member, &source->members)
		if (member_is_hardware(member))
			return true;
	return false;
}

bool member_is_scheduling(const struct member *member)
{
	return member_is_software(member, PERF_COUNT_SW_CONTEXT_SWITCHES) ||
	       (member->tracepoint && starts_with(member->tracepoint, "sched:"));
}

char *name_with_modes(const char *name, const struct perf_event_attr *attr)
{
	if (!attr->exclude_user && !attr->exclude_kernel && !attr->exclude_hv)
		return xstrdup(name);
	return xasprintf("%s:%s%s%s", name, attr->exclude_user ? "" : "u", attr->exclude_kernel ? "" : "k",
			 attr->exclude_hv ? "" : "h");
}
