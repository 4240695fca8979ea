// The order in which scope rules apply.
#include "capture/tasks/scope.h"

#include "tests/config/parsed.h"

// Judges processes in turn and returns a + or - for each. They are written "PID ARGUMENTS", with | after
// each.
static const char *scope_matches(struct scope_rules rules, const char *processes)
{
	struct scope *scope = scope_create(&rules);
	const char *result = "";
	SCOPED_FREE char *copy = xstrdup(processes);
	for (char *rest = copy, *process; (process = strsep(&rest, "|")) && *process;) {
		char *arguments;
		uint32_t pid = (uint32_t)strtoul(process, &arguments, 10);
		size_t size = strlen(arguments);
		for (size_t i = 0; i < size; i++)
			if (arguments[i] == ' ')
				arguments[i] = 0;
		result = text_of("%s%c", result, scope_admits(scope, pid, arguments + 1, size) ? '+' : '-');
	}
	scope_destroy(scope);
	return result;
}

#define ONE_PID(pid)                   \
	{                              \
		(uint32_t[]){ pid }, 1 \
	}
#define ONE_PATTERN(pattern)             \
	{                                \
		(char *[]){ pattern }, 1 \
	}

Test(scope, without_targets_all_but_the_excluded_are_kept)
{
	expect_text(scope_matches((struct scope_rules){ 0 }, "0|5 a|"), "++");
	struct scope_rules rules = { .exclude_pids = ONE_PID(0), .exclude_patterns = ONE_PATTERN("b*") };
	expect_text(scope_matches(rules, "0|2|5 a b|6 /bin/bash|"), "-++-");
	expect_text(scope_matches((struct scope_rules){ .excludes_kernel_threads = true }, "2|5 a|"), "-+");
}

Test(scope, exclusion_beats_targets_and_kernel_threads_match_by_pid_only)
{
	struct scope_rules rules = { .target_pids = ONE_PID(2),
				     .target_patterns = ONE_PATTERN("*"),
				     .exclude_pids = ONE_PID(7) };
	expect_text(scope_matches(rules, "2|3|6 a|7 a|"), "+-+-");
}

Test(scope, a_pattern_with_a_leading_slash_sees_the_whole_path)
{
	const char *processes = "1 /usr/bin/app|2 ./app -x|3 sh app|4 /opt/app|";
	expect_text(
		scope_matches((struct scope_rules){ .target_patterns = ONE_PATTERN("a[o-q]?") }, processes),
		"++-+");
	expect_text(
		scope_matches((struct scope_rules){ .target_patterns = ONE_PATTERN("/usr*p") }, processes),
		"+---");
}

Test(scope, additional_command_lines_are_the_first_distinct_ones)
{
	struct scope_rules rules = { .target_pids = ONE_PID(1), .additional_command_lines = 2 };
	expect_text(scope_matches(rules, "1 t|2|3 a x|4 a y|5 a z|6 a x|"), "+-++-+");
}

Test(scope, a_shard_decides_all_but_the_targets)
{
	struct scope_rules rules = {
		.target_pids = ONE_PID(1), .shard_count = 3, .chosen_shard = 2, .additional_command_lines = 5
	};
	expect_text(scope_matches(rules, "1 a|2 a|3 a|4 a|5 a|"), "++--+");
}
