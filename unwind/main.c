#include "common/pool/worker.h"
#include "common/system/confinement.h"
#include "unwind/head/head.h"
#include "unwind/worker/serve.h"

// By this the driver tells the rotation period that it gives mux.
static const struct option_spec rotate_spec = {
	0, "rotate", "TIME", NULL, OPTION_DURATION, offsetof(struct head_options, rotate_ns), 1
};

int main(int argc, char **argv)
{
	(void)argc;
	static struct head_options options = { STAGE_OPTIONS_INIT };
	options.argv = argv;
	const struct option_binding bindings[] = {
		{ &stage_input_options, &options.stage },
		{ &stage_output_options, &options.stage },
		{ &stage_link_options, &options.stage },
		{ &pool_options, &options.pool },
		{ &limit_options, &options.pool.limits },
		{ &(struct option_group){ "", &rotate_spec, 1 }, &options },
	};
	const struct command_spec command = {
		.name = "unspool-unwind",
		.synopsis = "[OPTIONS]",
		.summary =
			"Puts a perf stream in time order and turns its registers and stack dumps into call chains. "
			"It reads what perf record or unspool-capture writes, and writes what perf or unspool-symbolize "
			"reads: a perf.data file with -o FILE, else perf's pipe format.",
		.examples =
			"perf record --call-graph dwarf -o - -- ./app | unspool-unwind -o perf.data\n"
			"unspool-unwind -i perf.data | perf script -i -\n"
			"unspool-capture -- ./app | unspool-unwind -j 8 | unspool-symbolize | unspool-mux -o app.folded",
		.ignored_options =
			(const char *const[]){ "symbolizers", "kallsyms", "no-inline", "no-cache", NULL },
		.bindings = bindings,
		.binding_count = COUNT_OF(bindings),
	};
	struct error err;
	if (!options_parse(&command, argv, NULL, &err))
		return error_report(&err);
	if (worker_is_this_process())
		return serve_unwind_jobs(&options.pool);
	if (!stage_begin(&options.stage, STAGE_UNWIND, &err))
		return error_report(&err);
	options.stage.input.max_memory_bytes = options.pool.limits.max_memory_bytes;
	confine_head();
	stage_handle_interrupts(&options.stage.input);
	return head_run(&options);
}
