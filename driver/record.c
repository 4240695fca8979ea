// unspool record: capture, the two pools and mux.
#include "common/base/output_file.h"
#include "common/cli/capture_options.h"
#include "common/cli/output_options.h"
#include "common/cli/perf_spellings.h"
#include "driver/pipeline.h"
#include "driver/subcommands.h"

struct record_arguments {
	struct capture_options capture_values;
	struct output_options output_values;
	text_list capture, output, command;
	char *selection;
	struct pool_arguments pools;
};

// In perf, --event is the long form of -e. So the event that it selects is sampled if nothing else is named.
static void sample_selected_event(struct record_arguments *arguments)
{
	const struct capture_options *capture = &arguments->capture_values;
	const char *event = arguments->output_values.event;
	if (!event)
		return;
	arguments->selection = xasprintf("--selected-event=%s", event);
	ARRAY_PUSH(&arguments->capture, arguments->selection);
	if (capture->events.count || capture->config || capture->off_cpu)
		return;
	ARRAY_PUSH(&arguments->capture, "-e");
	ARRAY_PUSH(&arguments->capture, event);
}

static bool writes_to_stdout(const struct output_options *options)
{
	ARRAY_EACH (path, &options->paths)
		if (path_is_standard_output(*path))
			return true;
	if (!options->paths.count && options->format)
		return true;
	return options->stats && path_is_standard_output(options->stats);
}

static bool start_stages(struct pipeline *pipeline, struct record_arguments *arguments, struct error *err)
{
	sample_selected_event(arguments);
	pipeline_announce_weight(&arguments->output_values.criteria, &arguments->capture);
	ARRAY_PUSH(&arguments->capture, "--");
	if (!arguments->output_values.paths.count && !arguments->output_values.format) {
		ARRAY_PUSH(&arguments->output, "--output=profile.unspool");
		ARRAY_PUSH(&arguments->output, "--output=profile.html");
	}
	const text_list *limits = &arguments->pools.limits;
	int socket = -1;
	const struct stage_launch capture = { "unspool-capture",
					      { limits, &arguments->capture, &arguments->command },
					      -1,
					      &socket,
					      writes_to_stdout(&arguments->output_values) };
	return pipeline_start(pipeline, &capture, err) &&
	       pipeline_start_pools(pipeline, &arguments->pools, NULL,
				    output_period_ns(&arguments->output_values), &socket, err) &&
	       pipeline_start(pipeline,
			      &(struct stage_launch){ "unspool-mux", { limits, &arguments->output }, socket },
			      err);
}

int record_main(char **argv)
{
	static struct record_arguments arguments;
	const struct option_binding bindings[] = {
		{ &capture_options, &arguments.capture_values, &arguments.capture },
		{ &output_options, &arguments.output_values, &arguments.output },
		{ &stack_selection_options, &arguments.output_values.criteria, &arguments.output },
		POOL_ARGUMENT_BINDINGS(&arguments.pools),
		{ &perf_spellings },
	};
	const struct command_spec command = {
		.name = "unspool record",
		.synopsis = "[OPTIONS] [-- COMMAND...]",
		.summary =
			"Profiles a command and its descendants, running processes, or the whole system. Stacks are "
			"unwound and named as they come, so no raw stack reaches the disk. Without -o it writes "
			"profile.unspool and the flame graph profile.html. Ctrl-C ends a recording cleanly.",
		.examples = "unspool record -- ./app\n"
			    "unspool record -p 1234 --duration 10s -o app.html\n"
			    "unspool record --off-cpu -o app.pftrace -- ./app\n"
			    "sudo unspool record -a -F 99 --rotate 60s --keep 60 -o cpu-%H%M%S.pb.gz",
		.bindings = bindings,
		.binding_count = COUNT_OF(bindings),
		.operands_are_command = true,
	};
	struct error err;
	struct pipeline pipeline;
	if (!options_parse(&command, argv, &arguments.command, &err) || !pipeline_init(&pipeline, &err))
		return error_report(&err);
	return pipeline_finish(&pipeline, start_stages(&pipeline, &arguments, &err) ? NULL : &err);
}
