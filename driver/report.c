// unspool report: unwind and symbolize in front of unspool-report, twice over for --diff.
#include <fcntl.h>
#include <inttypes.h>

#include "common/cli/report_options.h"
#include "common/ipc/run_stats.h"
#include "driver/pipeline.h"
#include "driver/subcommands.h"

struct report_arguments {
	struct report_options values;
	text_list report, operands;
	const char *input;
	struct pool_arguments pools;
};

static const struct option_spec input_spec = {
	'i',         "input",
	"FILE",      "another way to name the profile; - is standard input",
	OPTION_TEXT, offsetof(struct report_arguments, input)
};
static const struct option_group input_options = { "Input", &input_spec, 1 };

static bool choose_input(struct report_arguments *arguments, struct error *err)
{
	static const char *const defaults[] = { "profile.unspool", "perf.data" };
	if (arguments->operands.count && arguments->input)
		return fail_misuse(err, "give one profile, not both %s and %s", arguments->input,
				   arguments->operands.items[0]);
	if (arguments->operands.count)
		arguments->input = arguments->operands.items[0];
	for (size_t i = 0; i < COUNT_OF(defaults) && !arguments->input; i++)
		if (access(defaults[i], F_OK) == 0)
			arguments->input = defaults[i];
	return arguments->input ||
	       fail(err,
		    "there is no profile.unspool or perf.data here: name a file, or run unspool record first");
}

// The older profile's stages post their figures apart, since a run has one place for each stage. So neither
// pair of stages sees the other's memory, and each gets half of the cap.
static bool start_old_pools(struct pipeline *pipeline, const struct report_arguments *arguments, int *socket,
			    struct error *err)
{
	SCOPED_FD int own_stats = run_stats_create(err);
	if (own_stats < 0)
		return false;
	int main_stats = pipeline->run_stats_fd;
	pipeline->run_stats_fd = own_stats;
	bool is_started =
		pipeline_start_pools(pipeline, &arguments->pools, arguments->values.diff, 0, socket, err);
	pipeline->run_stats_fd = main_stats;
	return is_started;
}

static bool start_stages(struct pipeline *pipeline, struct report_arguments *arguments, struct error *err)
{
	uint64_t cap =
		limits_resolve(&arguments->pools.values.limits, &(struct limits){ 0 }).max_memory_bytes;
	SCOPED_FREE char *half_cap = xasprintf("--max-memory=%" PRIu64, MAX(cap / 2, 1));
	if (arguments->values.diff)
		ARRAY_PUSH(&arguments->pools.limits, half_cap);
	SCOPED_FD int socket = -1;
	SCOPED_FD int old_socket = -1;
	if (!pipeline_start_pools(pipeline, &arguments->pools, arguments->input, 0, &socket, err) ||
	    (arguments->values.diff && !start_old_pools(pipeline, arguments, &old_socket, err)))
		return false;
	SCOPED_FREE char *old_option = xasprintf("--old-queue-in=%d", old_socket);
	const text_list old_queue = { (const char *[]){ old_option }, old_socket >= 0 };
	if (old_socket >= 0)
		fcntl(old_socket, F_SETFD, 0);
	const struct stage_launch report = { "unspool-report",
					     { &arguments->report, &old_queue },
					     fd_take(&socket) };
	return pipeline_start(pipeline, &report, err);
}

int report_main(char **argv)
{
	static struct report_arguments arguments;
	const struct option_binding bindings[] = {
		{ &input_options, &arguments },
		{ &report_options, &arguments.values, &arguments.report },
		POOL_ARGUMENT_BINDINGS(&arguments.pools),
	};
	const struct command_spec command = {
		.name = "unspool report",
		.synopsis = "[FILE] [OPTIONS]",
		.summary = REPORT_SUMMARY
		" FILE is a .unspool or perf.data file; by default profile.unspool, or else perf.data.",
		.examples = "unspool report --by line\n"
			    "unspool report --function parse --comm worker\n"
			    "unspool report perf.data --interval 100ms\n"
			    "unspool report after.unspool --diff before.unspool",
		.bindings = bindings,
		.binding_count = COUNT_OF(bindings),
		.most_operands = 1,
	};
	struct error err;
	struct pipeline pipeline;
	if (!options_parse(&command, argv, &arguments.operands, &err) ||
	    !report_options_check(&arguments.values, &err) || !choose_input(&arguments, &err) ||
	    !pipeline_init(&pipeline, &err))
		return error_report(&err);
	return pipeline_finish(&pipeline, start_stages(&pipeline, &arguments, &err) ? NULL : &err);
}
