#include "capture/plan.h"

void member_deinit(struct member *member)
{
	free(member->name);
	free(member->tracepoint);
	free(member->pmu);
	free(member->filter);
	*member = (struct member){ 0 };
}

static void free_texts(owned_text_list *texts)
{
	ARRAY_EACH (text, texts)
		free(*text);
	ARRAY_DEINIT(texts);
}

void source_deinit(struct source *source)
{
	free(source->origin);
	ARRAY_EACH (member, &source->members)
		member_deinit(member);
	ARRAY_DEINIT(&source->members);
	ARRAY_DEINIT(&source->cpus);
	ARRAY_DEINIT(&source->scope.target_pids);
	ARRAY_DEINIT(&source->scope.exclude_pids);
	free_texts(&source->scope.target_patterns);
	free_texts(&source->scope.exclude_patterns);
	*source = (struct source){ 0 };
}

void plan_deinit(struct plan *plan)
{
	ARRAY_EACH (source, &plan->sources)
		source_deinit(source);
	ARRAY_DEINIT(&plan->sources);
	ARRAY_DEINIT(&plan->preferred_clocks);
	*plan = (struct plan){ 0 };
}
