// unspool-symbolize: turns each distinct (module, address) into function, inline chain, file and line, once.
#include "common/pool/worker.h"
#include "common/system/confinement.h"
#include "symbolize/head/head.h"
#include "symbolize/worker/probe_sites.h"
#include "symbolize/worker/worker.h"

enum probe_sites { SITES_NONE, SITES_FUNCTIONS, SITES_MARKERS };

static const struct option_spec sites_spec = { 0, "probe-sites", "none|functions|markers", NULL,
					       OPTION_CHOICE };
static const struct option_group sites_options = { "For capture", &sites_spec, 1 };

int main(int argc, char **argv)
{
	(void)argc;
	struct stage_options stage = STAGE_OPTIONS_INIT;
	static struct pool_options pool;
	enum probe_sites sites = SITES_NONE;
	const struct option_binding bindings[] = {
		{ &stage_input_options, &stage }, { &stage_output_options, &stage },
		{ &stage_link_options, &stage },  { &pool_options, &pool },
		{ &limit_options, &pool.limits }, { &sites_options, &sites },
	};
	const struct command_spec command = {
		.name = "unspool-symbolize",
		.synopsis = "[OPTIONS]",
		.summary =
			"Names the addresses in the call chains that unspool-unwind writes: function, inlined\n"
			"functions, file and line. Its output is for unspool-mux.",
		.examples =
			"unspool-capture -- ./app | unspool-unwind | unspool-symbolize | unspool-mux -o app.html\n"
			"unspool-unwind -i perf.data | unspool-symbolize --debug-dir debug | unspool-mux -o app.folded",
		.ignored_options =
			(const char *const[]){ "jobs", "unwinder", "max-stack", "max-queued", NULL },
		.bindings = bindings,
		.binding_count = COUNT_OF(bindings),
	};
	struct error err;
	if (!options_parse(&command, argv, NULL, &err))
		return error_report(&err);
	if (sites)
		return probe_sites_main(sites == SITES_MARKERS);
	if (worker_is_this_process())
		return symbolize_worker_main(&pool);
	if (!stage_begin(&stage, STAGE_SYMBOLIZE, &err))
		return error_report(&err);
	stage.input.max_memory_bytes = pool.limits.max_memory_bytes;
	confine_head();
	stage_handle_interrupts(&stage.input);
	return symbolize_head_main(&stage, &pool, argv);
}
