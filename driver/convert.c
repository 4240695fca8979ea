#include "common/cli/output_options.h"
#include "common/cli/stage.h"
#include "driver/pipeline.h"
#include "driver/subcommands.h"

struct convert_arguments {
	struct stage_options stage;
	struct output_options output_values;
	text_list output, operands;
	struct pool_arguments pools;
};

static bool choose_input(struct convert_arguments *arguments, struct error *err)
{
	const char **path = &arguments->stage.input.path;
	if (!arguments->operands.count)
		return true;
	if (strcmp(*path, "-") != 0)
		return fail_misuse(err, "%s and %s are both given as the input; convert one at a time", *path,
				   arguments->operands.items[0]);
	*path = arguments->operands.items[0];
	return true;
}

static bool start_stages(struct pipeline *pipeline, const struct convert_arguments *arguments,
			 struct error *err)
{
	int socket = -1;
	return pipeline_start_pools(pipeline, &arguments->pools, arguments->stage.input.path,
				    arguments->output_values.rotate_ns, &socket, err) &&
	       pipeline_start(pipeline,
			      &(struct stage_launch){ "unspool-mux",
						      { &arguments->pools.limits, &arguments->output },
						      socket },
			      err);
}

int convert_main(char **argv)
{
	static struct convert_arguments arguments = { STAGE_OPTIONS_INIT };
	const struct option_binding bindings[] = {
		{ &stage_input_options, &arguments.stage },
		{ &output_options, &arguments.output_values, &arguments.output },
		POOL_ARGUMENT_BINDINGS(&arguments.pools),
	};
	const struct command_spec command = {
		.name = "unspool convert",
		.synopsis = "-i FILE|- [OPTIONS]",
		.summary =
			"Converts a perf.data file, pipe or directory, a saved stream, or a .unspool profile to other "
			"formats, unwinding and naming its stacks if that is still to do. Without -o it prints folded stacks.",
		.examples =
			"unspool convert -i perf.data -o app.html -o app.unspool\n"
			"unspool convert -i profile.unspool -f script | less\n"
			"perf record --call-graph dwarf -o - -- ./app | unspool convert -i - -o app.folded",
		.bindings = bindings,
		.binding_count = COUNT_OF(bindings),
		.most_operands = 1,
	};
	struct error err;
	if (!options_parse(&command, argv, &arguments.operands, &err))
		return error_report(&err);
	struct pipeline pipeline;
	if (!choose_input(&arguments, &err) ||
	    !output_options_spare_input(&arguments.output_values, arguments.stage.input.path, &err) ||
	    !pipeline_init(&pipeline, &err))
		return error_report(&err);
	return pipeline_finish(&pipeline, start_stages(&pipeline, &arguments, &err) ? NULL : &err);
}
