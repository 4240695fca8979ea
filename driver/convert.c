// unspool convert, and perf's `script`, which is one of its formats.
#include "common/cli/output_options.h"
#include "common/cli/stage.h"
#include "driver/inputs.h"
#include "driver/perf_habits.h"
#include "driver/subcommands.h"

static struct convert_arguments {
	struct output_options values;
	text_list output, inputs;
	struct pool_arguments pools;
} arguments;

// As in perf, `script` reads a file of the usual name unless its standard input is a pipe.
static bool choose_inputs(bool is_script, struct error *err)
{
	if (!arguments.inputs.count && (!is_script || input_has_producer("-")))
		ARRAY_PUSH(&arguments.inputs, "-");
	if (!add_default_input(&arguments.inputs, err))
		return false;
	const text_list *lists[] = { &arguments.inputs, &arguments.values.diff };
	for (size_t i = 0; i < COUNT_OF(lists); i++)
		ARRAY_EACH (path, lists[i])
			if (!output_options_spare_input(&arguments.values, *path, err))
				return false;
	return true;
}

static int run_convert(char **argv, bool is_script)
{
	const struct option_binding bindings[] = {
		{ &input_list_options, &arguments.inputs },
		{ &output_options, &arguments.values, &arguments.output },
		{ &comparison_options, &arguments.values, &arguments.output },
		SELECTION_BINDINGS(&arguments.values.criteria, &arguments.output),
		POOL_ARGUMENT_BINDINGS(&arguments.pools),
	};
	const struct command_spec command = {
		.name = "unspool convert",
		.synopsis = "-i FILE|-... [OPTIONS]",
		.summary =
			"Converts a perf.data file, pipe or directory, a saved stream, or a .unspool profile to other "
			"formats, unwinding and naming its stacks if that is still to do. Several inputs are merged. "
			"Without -o it prints folded stacks.",
		.examples =
			"unspool convert -i perf.data -o app.html -o app.unspool\n"
			"unspool convert -i profile.unspool -f script | less\n"
			"unspool convert cpu-*.unspool --comm worker -o hour.html\n"
			"unspool convert after.unspool --diff before.unspool -o diff.html\n"
			"perf record --call-graph dwarf -o - -- ./app | unspool convert -i - -o app.folded",
		.bindings = bindings,
		.binding_count = COUNT_OF(bindings),
		.most_operands = SIZE_MAX,
		.translate = is_script ? translate_perf_script : NULL,
	};
	struct error err;
	struct pipeline pipeline;
	if (is_script)
		ARRAY_PUSH(&arguments.output, "--format=script");
	if (!options_parse(&command, argv, &arguments.inputs, &err) || !choose_inputs(is_script, &err) ||
	    !pipeline_init(&pipeline, &err))
		return error_report(&err);
	const struct reader_launch mux = { "unspool-mux", &arguments.output, &arguments.inputs,
					   &arguments.values.diff, output_period_ns(&arguments.values) };
	return pipeline_finish(&pipeline,
			       start_reader(&pipeline, &arguments.pools, &mux, &err) ? NULL : &err);
}

int convert_main(char **argv)
{
	return run_convert(argv, false);
}

int script_main(char **argv)
{
	return run_convert(argv, true);
}
