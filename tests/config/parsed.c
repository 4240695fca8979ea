#include "tests/config/parsed.h"

#include <inttypes.h>

static void describe_number(struct buffer *out, const char *name, uint64_t value)
{
	if (value)
		buffer_printf(out, " %s=%" PRIu64, name, value);
}

static void describe_text(struct buffer *out, const char *name, const char *value)
{
	if (value)
		buffer_printf(out, " %s=%s", name, value);
}

static void describe_numbers(struct buffer *out, const char *name, const number_list *numbers)
{
	ARRAY_EACH (number, numbers)
		buffer_printf(out, " %s=%" PRId32, name, (int32_t)*number);
}

static void describe_member(struct buffer *out, const struct member *member)
{
	buffer_printf(out, "{%s", member->name ? member->name : "unnamed");
	if (member->is_default)
		buffer_append_text(out, " default");
	else
		buffer_printf(out, " %u/%llu", member->attr.type == TYPE_OF_NAMED_PMU ? 0 : member->attr.type,
			      member->attr.config);
	describe_number(out, "config1", member->attr.config1);
	describe_number(out, "config2", member->attr.config2);
	describe_text(out, "tracepoint", member->tracepoint);
	describe_text(out, "filter", member->filter);
	describe_text(out, "pmu", member->pmu);
	describe_number(out, "period", member->period);
	describe_number(out, "frequency", member->frequency);
	buffer_printf(out, "%s%s%s}", member->attr.exclude_user ? " -u" : "",
		      member->attr.exclude_kernel ? " -k" : "", member->attr.exclude_hv ? " -h" : "");
}

static void describe_source(struct buffer *out, const struct data_source *source)
{
	static const char *const stacks[] = { "", " dwarf", " fp", "" };
	cr_expect(source->is_optional);
	ARRAY_EACH (member, &source->members)
		describe_member(out, member);
	buffer_printf(out, "%s%s%s%s%s", source->role == ROLE_POLLED ? " polled" : "",
		      source->role == ROLE_SCHED_TRACE ? " sched" : "", stacks[source->user_stacks],
		      source->kernel_frames ? " kernel" : "", source->ignore_open_failure ? " lenient" : "");
	describe_number(out, "ring_pages", source->ring_bytes / (uint64_t)sysconf(_SC_PAGESIZE));
	describe_number(out, "drain_ns", source->drain_period_ns);
	describe_number(out, "poll_ns", source->poll_period_ns);
	describe_numbers(out, "cpu", &source->cpus);
	describe_numbers(out, "pid", &source->scope.target_pids);
	describe_numbers(out, "not_pid", &source->scope.exclude_pids);
	ARRAY_EACH (pattern, &source->scope.target_patterns)
		describe_text(out, "program", *pattern);
	ARRAY_EACH (pattern, &source->scope.exclude_patterns)
		describe_text(out, "not_program", *pattern);
	describe_number(out, "additional", source->scope.additional_command_lines);
	describe_number(out, "shards", source->scope.shard_count);
	buffer_append_u8(out, '\n');
}

static const char *describe_plan(const struct plan *plan)
{
	SCOPED_BUFFER struct buffer out = { 0 };
	ARRAY_EACH (source, &plan->sources)
		describe_source(&out, source);
	ARRAY_EACH (clock, &plan->preferred_clocks)
		buffer_printf(&out, " clock=%d", *clock);
	describe_number(&out, "duration_ns", plan->duration_ns);
	describe_number(&out, "memory", plan->limits.max_memory_bytes);
	describe_number(&out, "queued", plan->limits.max_queued_bytes);
	describe_number(&out, "clear_ns", plan->limits.clear_state_ns);
	describe_number(&out, "all_processes", plan->describe_all_processes);
	return text_of("%s", buffer_text(&out));
}

struct parsed_config parse_bytes(const char *text, size_t size)
{
	SCOPED(plan_deinit) struct plan plan = { 0 };
	SCOPED(diagnostics_deinit) struct diagnostics diagnostics = { 0 };
	SCOPED_FREE char *unterminated = xmemdup(text, size);
	struct error err;
	if (!config_parse("c", unterminated, size, &plan, &diagnostics, &err))
		return (struct parsed_config){ "", "", "", text_of("%s", err.message),
					       error_exit_status(&err) };
	struct parsed_config parsed = { describe_plan(&plan), "", "", "", EXIT_OK };
	ARRAY_EACH (warning, &diagnostics.warnings)
		parsed.warnings = text_of("%s%s\n", parsed.warnings, *warning);
	ARRAY_EACH (name, &diagnostics.skipped.entries)
		parsed.skipped = text_of("%s%s%s", parsed.skipped, *parsed.skipped ? ", " : "", name->bytes);
	return parsed;
}

struct parsed_config parse(const char *text)
{
	return parse_bytes(text, strlen(text));
}
