#include "mux/stats.h"

#include <inttypes.h>

#include "common/base/text.h"
#include "common/base/units.h"
#include "common/ipc/run_stats.h"

static const struct {
	const char *head, *worker;
} roles[] = {
	[STAGE_CAPTURE] = { "capture" },
	[STAGE_UNWIND] = { "unwind-head", "unwind-worker" },
	[STAGE_SYMBOLIZE] = { "symbolize-head", "symbolize-worker" },
	[STAGE_MUX] = { "mux" },
};

static const char *outcome_name(Unspool__End__Outcome outcome)
{
	switch (outcome) {
	case UNSPOOL__END__OUTCOME__COMPLETE:
		return "complete";
	case UNSPOOL__END__OUTCOME__DAMAGED_INPUT:
		return "damaged_input";
	case UNSPOOL__END__OUTCOME__MEMORY_CAP:
		return "memory_cap";
	default:
		return "failed";
	}
}

static void append_number(struct buffer *out, const char *key, uint64_t value)
{
	buffer_printf(out, "  \"%s\": %" PRIu64 ",\n", key, value);
}

// Starts the next item of an array on a line of its own.
static void begin_item(struct buffer *out)
{
	buffer_append_text(out, out->bytes[out->size - 1] == '[' ? "\n    " : ",\n    ");
}

static void append_events(struct buffer *out, const struct profile *profile, const uint64_t *samples)
{
	buffer_append_text(out, "  \"events\": [");
	ARRAY_EACH (event, &profile->recording->events) {
		if (!event_is_profiled(event) && !samples[event->index])
			continue;
		begin_item(out);
		buffer_append_text(out, "{ \"name\": ");
		append_json_string(out, event->name);
		buffer_printf(out, ", \"samples\": %" PRIu64, samples[event->index]);
		const struct counter_times *times = &profile->event_totals[event->index].times;
		if (times->enabled_ns)
			buffer_printf(out, ", \"enabled_ns\": %" PRIu64 ", \"running_ns\": %" PRIu64,
				      times->enabled_ns, times->running_ns);
		buffer_append_text(out, " }");
	}
	buffer_append_text(out, "\n  ],\n");
}

static void append_warnings(struct buffer *out, const struct warnings *warnings)
{
	for (size_t i = 0; i < warnings_count(warnings); i++) {
		begin_item(out);
		buffer_append_text(out, "{ \"kind\": ");
		append_json_string(out, warnings_at(warnings, i).kind);
		buffer_append_text(out, ", \"message\": ");
		append_json_string(out, warnings_at(warnings, i).message);
		buffer_append_text(out, " }");
	}
}

static void append_stack_ends(struct buffer *out, const struct tally *tally)
{
	buffer_printf(out, "  \"stack_ends\": { \"root\": %" PRIu64, tally->stack_ends[END_ROOT]);
	for (enum stack_end end = END_ROOT + 1; end < STACK_END_COUNT; end++)
		if (tally->stack_ends[end])
			buffer_printf(out, ", \"%s\": %" PRIu64, stack_end_name(end), tally->stack_ends[end]);
	buffer_append_text(out, " },\n");
}

static void append_process(struct buffer *out, const char *role, const struct process_figures *process)
{
	if (!process->pid)
		return;
	begin_item(out);
	buffer_printf(out,
		      "{ \"role\": \"%s\", \"cpu_seconds\": %.4f, \"peak_private_kb\": %" PRIu64
		      ", \"restarts\": %" PRIu32 " }",
		      role, (double)process->cpu_ns / NS_PER_SECOND, process->peak_private_bytes / KIB,
		      (uint32_t)process->restarts);
}

static void append_processes(struct buffer *out)
{
	buffer_append_text(out, "  \"processes\": [");
	for (size_t i = 0; i < COUNT_OF(roles); i++) {
		const struct stage_figures *stage = &run_stats()->stages[i];
		append_process(out, roles[i].head, &stage->head);
		for (size_t worker = 0; roles[i].worker && worker < MIN(stage->worker_count, MAX_WORKERS);
		     worker++)
			append_process(out, roles[i].worker, &stage->workers[worker]);
	}
	buffer_append_text(out, "\n  ]\n");
}

void stats_format(const struct profile *profile, const struct warnings *more_warnings,
		  const struct tally *tally, const uint64_t *samples_by_event, const struct ending *ending,
		  struct buffer *out)
{
	run_stats_post(true);
	uint64_t state_clears = 0;
	for (size_t i = 0; i < STAGE_COUNT; i++)
		state_clears += run_stats()->stages[i].state_clears;

	buffer_append_text(out, "{\n");
	append_number(out, "samples", tally->samples);
	append_number(out, "filtered", tally->filtered);
	buffer_printf(out,
		      "  \"lost\": { \"ring\": %" PRIu64 ", \"kernel\": %" PRIu64 ", \"queue\": %" PRIu64
		      ", \"sideband\": %" PRIu64 " },\n",
		      tally->lost_ring, tally->lost_kernel, tally->lost_queue, tally->lost_sideband);
	append_number(out, "late", tally->late);
	append_number(out, "guessed_stacks", tally->guessed_stacks);
	append_number(out, "state_clears", state_clears);
	append_number(out, "throttles", tally->throttles);
	append_number(out, "skipped_records", tally->skipped_records);
	append_number(out, "duration_ns", profile->last_time - profile->first_time);
	buffer_printf(out, "  \"outcome\": \"%s\",\n  \"reason\": ", outcome_name(ending->outcome));
	append_json_string(out, ending->reason);
	buffer_append_text(out, ",\n");
	buffer_append_text(out, "  \"warnings\": [");
	append_warnings(out, &profile->warnings);
	append_warnings(out, more_warnings);
	buffer_append_text(out, "\n  ],\n");
	buffer_printf(out, "  \"stack_copy\": \"%s\",\n",
		      recording_copies_with_bpf(profile->recording) ? "bpf" : "dump");
	append_events(out, profile, samples_by_event);
	append_stack_ends(out, tally);
	append_processes(out);
	buffer_append_text(out, "}\n");
}
