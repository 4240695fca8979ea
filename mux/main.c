#include "common/cli/pool_options.h"
#include "common/system/confinement.h"
#include "mux/memory_cap.h"
#include "mux/mux.h"

int main(int argc, char **argv)
{
	(void)argc;
	struct stage_options stage = STAGE_OPTIONS_INIT;
	struct output_options outputs = { 0 };
	struct limits limits = { 0 };
	const struct option_binding bindings[] = {
		{ &stage_input_options, &stage },  { &output_options, &outputs },
		{ &comparison_options, &outputs }, SELECTION_BINDINGS(&outputs.criteria, NULL),
		{ &limit_options, &limits },       { &stage_link_options, &stage },
	};
	const struct command_spec command = {
		.name = "unspool-mux",
		.synopsis = "[-i FILE] [-o FILE]... [OPTIONS]",
		.summary =
			"Writes a symbolized stream, from unspool-symbolize or a .unspool file, to one or more\n"
			"outputs. Without -o it prints folded stacks.",
		.examples =
			"unspool-capture -- ./app | unspool-unwind | unspool-symbolize | unspool-mux -o app.html\n"
			"unspool-mux -i profile.unspool -o profile.pftrace -o profile.pb.gz\n"
			"unspool-mux -i profile.unspool -f script | less",
		.ignored_options = (const char *const[]){ "max-queued", "clear-state-every", NULL },
		.bindings = bindings,
		.binding_count = COUNT_OF(bindings),
	};
	struct error err;
	bool is_ok = options_parse(&command, argv, NULL, &err) && stage_begin(&stage, STAGE_MUX, &err);
	if (is_ok) {
		stage_name_old_input(&stage, &outputs.diff);
		if (!outputs.on_rotate) // That command gets all of the user's rights.
			confine_to_files();
		stage_handle_interrupts(&stage.input);
		map_large_blocks();
		is_ok = mux_run(&stage, &outputs, &limits, &err);
	}
	output_options_deinit(&outputs);
	return is_ok ? EXIT_OK : error_report(&err);
}
