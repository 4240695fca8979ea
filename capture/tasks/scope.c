// Perfetto's scope rules: the first one that applies to a process decides.
#include "capture/tasks/scope.h"

#include <fnmatch.h>
#include <string.h>

#include "common/base/intern.h"
#include "common/base/text.h"

struct scope {
	const struct scope_rules *rules;
	struct intern additional; // The command lines admitted under additional_command_lines.
};

// Whether a process needs a reason to be kept.
static bool is_selective(const struct scope_rules *rules)
{
	return rules->target_pids.count || rules->target_patterns.count || rules->additional_command_lines ||
	       rules->shard_count;
}

bool scope_drops_processes(const struct scope_rules *rules)
{
	return is_selective(rules) || rules->exclude_pids.count || rules->exclude_patterns.count;
}

struct scope *scope_create(const struct scope_rules *rules)
{
	if (!scope_drops_processes(rules) && !rules->excludes_kernel_threads)
		return NULL;
	return NEW(struct scope, rules);
}

void scope_destroy(struct scope *scope)
{
	if (scope)
		intern_deinit(&scope->additional);
	free(scope);
}

// A pattern that starts with a slash is for the whole of argv[0], any other for its last part.
static bool lists_program(const owned_text_list *patterns, const char *program)
{
	if (!program)
		return false;
	ARRAY_EACH (pattern, patterns)
		if (fnmatch(*pattern, **pattern == '/' ? program : base_name(program), FNM_NOESCAPE) == 0)
			return true;
	return false;
}

static bool admit_additional(struct scope *scope, const char *command_line, size_t size)
{
	uint32_t number;
	if (intern_find(&scope->additional, command_line, size, &number))
		return true;
	if (scope->additional.entries.count >= scope->rules->additional_command_lines)
		return false;
	intern_bytes(&scope->additional, command_line, size);
	return true;
}

bool scope_admits(struct scope *scope, uint32_t pid, const char *command_line, size_t size)
{
	if (!scope)
		return true;
	const struct scope_rules *rules = scope->rules;
	if (!size && rules->excludes_kernel_threads)
		return false;
	SCOPED_FREE char *program = size ? xstrndup(command_line, size) : NULL;
	if (number_list_has(&rules->exclude_pids, pid) || lists_program(&rules->exclude_patterns, program))
		return false;
	if (!is_selective(rules) || number_list_has(&rules->target_pids, pid) ||
	    lists_program(&rules->target_patterns, program))
		return true;
	if (rules->shard_count)
		return pid % rules->shard_count == rules->chosen_shard;
	return size && admit_additional(scope, command_line, size);
}
