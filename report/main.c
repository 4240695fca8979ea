#include "common/cli/pool_options.h"
#include "common/system/confinement.h"
#include "report/report.h"
#include "report/top.h"

int main(int argc, char **argv)
{
	(void)argc;
	struct stage_options stage = STAGE_OPTIONS_INIT;
	SCOPED(report_options_deinit) struct report_options options = { 0 };
	struct limits limits = { 0 };
	const struct option_binding bindings[] = {
		{ &stage_input_options, &stage },
		{ &report_options, &options },
		{ &table_options, &options },
		{ &refresh_options, &options },
		SELECTION_BINDINGS(&options.criteria, NULL),
		{ &limit_options, &limits },
		{ &stage_link_options, &stage },
	};
	const struct command_spec command = {
		.name = "unspool-report",
		.synopsis = "[-i FILE] [OPTIONS]",
		.summary = REPORT_SUMMARY
		"\nThis stage reads a symbolized stream or a .unspool file; `unspool report` also takes\nperf.data.",
		.examples = "unspool-report -i profile.unspool --by line\n"
			    "unspool-capture -- ./app | unspool-unwind | unspool-symbolize | unspool-report",
		.ignored_options = (const char *const[]){ "max-queued", "clear-state-every", NULL },
		.bindings = bindings,
		.binding_count = COUNT_OF(bindings),
	};
	struct error err;
	if (!options_parse(&command, argv, NULL, &err) || !report_options_check(&options, &err) ||
	    !stage_begin(&stage, STAGE_MUX, &err))
		return error_report(&err);
	stage_name_old_input(&stage, &options.diff);
	stage_handle_interrupts(&stage.input);
	confine_to_files();
	return (options.refresh_ns ? top_run : report_run)(&options, &stage, &limits, &err)
		       ? EXIT_OK
		       : error_report(&err);
}
