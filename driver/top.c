// unspool top: a recording whose last stage shows each interval and keeps nothing.
#include <fcntl.h>
#include <termios.h>

#include "common/cli/capture_options.h"
#include "common/cli/report_options.h"
#include "driver/pipeline.h"
#include "driver/subcommands.h"

struct top_arguments {
	struct capture_options capture_values;
	struct report_options report_values;
	text_list capture, report, command;
	struct pool_arguments pools;
};

static bool start_stages(struct pipeline *pipeline, struct top_arguments *arguments, struct error *err)
{
	pipeline_announce_weight(&arguments->report_values.criteria, &arguments->capture);
	ARRAY_PUSH(&arguments->capture, "--");
	const text_list *limits = &arguments->pools.limits;
	int socket = -1;
	const struct stage_launch capture = {
		"unspool-capture", { limits, &arguments->capture, &arguments->command }, -1, &socket, true
	};
	return pipeline_start(pipeline, &capture, err) &&
	       pipeline_start_pools(pipeline, &arguments->pools, NULL, 0, &socket, err) &&
	       pipeline_start(
		       pipeline,
		       &(struct stage_launch){ "unspool-report", { limits, &arguments->report }, socket },
		       err);
}

int top_main(char **argv)
{
	static struct top_arguments arguments;
	ARRAY_PUSH(&arguments.report, "--refresh=2s");
	const struct option_binding bindings[] = {
		{ &refresh_options, &arguments.report_values, &arguments.report },
		{ &table_options, &arguments.report_values, &arguments.report },
		{ &capture_options, &arguments.capture_values, &arguments.capture },
		{ &stack_selection_options, &arguments.report_values.criteria, &arguments.report },
		POOL_ARGUMENT_BINDINGS(&arguments.pools),
	};
	const struct command_spec command = {
		.name = "unspool top",
		.synopsis = "[OPTIONS] [-- COMMAND...]",
		.summary =
			"Shows the hottest functions of a command, of running processes or of the whole system as they "
			"run, and writes no file. Arrows choose a row, Enter shows its callers, and q quits. In a pipe it "
			"prints one table after another.",
		.examples = "unspool top -- ./app\n"
			    "unspool top -p 1234 --sort total\n"
			    "sudo unspool top -a --refresh 5s --duration 1m >top.txt",
		.bindings = bindings,
		.binding_count = COUNT_OF(bindings),
		.operands_are_command = true,
	};
	struct error err;
	struct pipeline pipeline;
	if (!options_parse(&command, argv, &arguments.command, &err) || !pipeline_init(&pipeline, &err))
		return error_report(&err);
	// The last stage puts the terminal back itself, unless it is killed.
	struct termios mode;
	bool has_terminal = tcgetpgrp(STDOUT_FILENO) == getpgrp() && tcgetattr(STDOUT_FILENO, &mode) == 0;
	SCOPED_FD int nothing = open("/dev/null", O_RDONLY | O_CLOEXEC);
	if (has_terminal && isatty(STDIN_FILENO)) // The command would take the keys.
		dup2(nothing, STDIN_FILENO);
	int status = pipeline_finish(&pipeline, start_stages(&pipeline, &arguments, &err) ? NULL : &err);
	if (has_terminal && tcgetpgrp(STDOUT_FILENO) == getpgrp())
		tcsetattr(STDOUT_FILENO, TCSANOW, &mode);
	return status;
}
