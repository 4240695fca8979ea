#include <limits.h>

#include "common/cli/stage.h"
#include "report/report.h"

// Hidden: the queue on which the driver sends the older profile.
static const struct option_spec old_queue_spec = { 0, "old-queue-in", "FD",           NULL, OPTION_COUNT,
						   0, .least = 1,     .most = INT_MAX };
static const struct option_group old_queue_options = { "", &old_queue_spec, 1 };

int main(int argc, char **argv)
{
	(void)argc;
	struct stage_options stage = STAGE_OPTIONS_INIT;
	SCOPED(report_options_deinit) struct report_options options = { 0 };
	uint64_t old_queue = 0;
	const struct option_binding bindings[] = {
		{ &stage_input_options, &stage },
		{ &report_options, &options },
		{ &stage_link_options, &stage },
		{ &old_queue_options, &old_queue },
	};
	const struct command_spec command = {
		.name = "unspool-report",
		.synopsis = "[-i FILE] [OPTIONS]",
		.summary = REPORT_SUMMARY
		"\nThis stage reads a symbolized stream or a .unspool file; `unspool report` also takes\nperf.data.",
		.examples = "unspool-report -i profile.unspool --by line\n"
			    "unspool-capture -- ./app | unspool-unwind | unspool-symbolize | unspool-report",
		.bindings = bindings,
		.binding_count = COUNT_OF(bindings),
	};
	struct error err;
	if (!options_parse(&command, argv, NULL, &err) || !report_options_check(&options, &err) ||
	    !stage_begin(&stage, STAGE_MUX, &err))
		return error_report(&err);
	stage_handle_interrupts(&stage.input);
	const struct endpoint old_input = { options.diff, old_queue ? (int)old_queue : -1 };
	return report_run(&options, &stage.input, &old_input, &err) ? EXIT_OK : error_report(&err);
}
