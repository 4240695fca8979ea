// unspool report, and the two of perf's subcommands that are views of it.
#include "common/cli/report_options.h"
#include "driver/inputs.h"
#include "driver/perf_habits.h"
#include "driver/subcommands.h"

static struct report_arguments {
	struct report_options values;
	text_list report, inputs, operands;
	struct pool_arguments pools;
} arguments;

// Gives the operands their meaning.
typedef bool operand_reader(struct error *err);

static bool take_profiles(struct error *err)
{
	(void)err;
	ARRAY_EACH (operand, &arguments.operands)
		ARRAY_PUSH(&arguments.inputs, *operand);
	return true;
}

static bool take_old_and_new(struct error *err)
{
	if (!arguments.operands.count && access("perf.data.old", F_OK) == 0) {
		ARRAY_PUSH(&arguments.operands, "perf.data.old");
		ARRAY_PUSH(&arguments.operands, "perf.data");
	}
	if (arguments.operands.count != 2)
		return fail_misuse(err, "diff compares two profiles: unspool diff OLD NEW");
	ARRAY_PUSH(&arguments.values.diff, arguments.operands.items[0]);
	ARRAY_PUSH(&arguments.report, "--diff");
	ARRAY_PUSH(&arguments.report, arguments.operands.items[0]);
	ARRAY_PUSH(&arguments.inputs, arguments.operands.items[1]);
	return true;
}

static bool take_function(struct error *err)
{
	if (arguments.operands.count + !!arguments.values.source != 1)
		return fail_misuse(err, "annotate shows one function: unspool annotate FUNCTION [-i FILE]");
	arguments.values.source = arguments.values.source ?: arguments.operands.items[0];
	ARRAY_PUSH(&arguments.report, "--source");
	ARRAY_PUSH(&arguments.report, arguments.values.source);
	return true;
}

static int run_report(char **argv, option_translator *translate, operand_reader *take_operands)
{
	const struct option_binding bindings[] = {
		{ &input_list_options, &arguments.inputs },
		{ &report_options, &arguments.values, &arguments.report },
		{ &table_options, &arguments.values, &arguments.report },
		SELECTION_BINDINGS(&arguments.values.criteria, &arguments.report),
		POOL_ARGUMENT_BINDINGS(&arguments.pools),
	};
	const struct command_spec command = {
		.name = "unspool report",
		.synopsis = "[FILE...] [OPTIONS]",
		.summary = REPORT_SUMMARY
		" FILE is a .unspool or perf.data file; by default profile.unspool, or else perf.data. Several are "
		"merged.",
		.examples = "unspool report --by line\n"
			    "unspool report --function parse --comm worker\n"
			    "unspool report --tree --focus parse --hide '^std::'\n"
			    "unspool report --source parse\n"
			    "unspool report cpu-*.unspool --time 14:03,14:05\n"
			    "unspool report after.unspool --diff before.unspool",
		.bindings = bindings,
		.binding_count = COUNT_OF(bindings),
		.most_operands = SIZE_MAX,
		.translate = translate,
	};
	struct error err;
	struct pipeline pipeline;
	if (!options_parse(&command, argv, &arguments.operands, &err) || !take_operands(&err) ||
	    !report_options_check(&arguments.values, &err) || !add_default_input(&arguments.inputs, &err) ||
	    !pipeline_init(&pipeline, &err))
		return error_report(&err);
	const struct reader_launch report = { "unspool-report", &arguments.report, &arguments.inputs,
					      &arguments.values.diff };
	return pipeline_finish(&pipeline,
			       start_reader(&pipeline, &arguments.pools, &report, &err) ? NULL : &err);
}

int report_main(char **argv)
{
	return run_report(argv, translate_perf_report, take_profiles);
}

int diff_main(char **argv)
{
	return run_report(argv, translate_perf_report, take_old_and_new);
}

int annotate_main(char **argv)
{
	return run_report(argv, translate_perf_annotate, take_function);
}
